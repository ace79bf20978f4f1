// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How one port of a router reaches the GIDs of its subnet. A LID means nothing outside its subnet,
// so the router has to ask that subnet's administrator, as any host would, and packets wait for the
// answer.
#pragma once

#include "management/agents.hpp"

#include <map>

namespace weft::switching {

class PathCache {
  public:
    struct Path {
        Lid lid = Lid::none; ///< none if there is no path
        uint8_t sl = 0;
    };
    /// Gets each packet back with its path, and the port that it came in by.
    using Use = std::function<void(link::PacketPtr, unsigned input, Path)>;

    static constexpr size_t capacity = 65536;

    PathCache(management::Node& router, unsigned port, Use use)
        : router_(router), port_(port), use_(std::move(use)) {}

    /// A packet that has to wait keeps its credit, so that few can. But a late answer may be stuck
    /// behind such packets, so then they give it back, and further ones have no path.
    void resolve(link::PacketPtr packet, unsigned input);
    /// Returns false unless the MAD answers a question of its own.
    bool take_answer(const wire::Mad& mad);
    /// The subnet has changed. The packets that wait have no path.
    void forget_all();

  private:
    struct Entry {
        std::optional<Path> path;
        link::Time asked_at{};
        bool is_late = false;
        std::vector<std::pair<link::PacketPtr, unsigned>> waiting;
    };
    struct Question {
        Gid gid;
        unsigned tries = 0;
    };

    void ask(uint32_t transaction, Question& question);
    void ask_again();
    void settle(Gid gid, std::optional<Path> answer);

    management::Node& router_;
    unsigned port_;
    Use use_;
    std::map<Gid, Entry> entries_;
    std::map<uint32_t, Question> questions_; ///< by transaction
    uint32_t last_transaction_ = 0;
    link::Timer timer_{[this] { ask_again(); }};
};

} // namespace weft::switching
