// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How one port of a router reaches the GIDs of its subnet. A LID means nothing outside its subnet,
// so the router queries that subnet's SA for a PathRecord, as any host would, and packets wait for
// the response.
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

    /// Finds the packet's path. A waiting packet keeps its credit, which limits how many can wait.
    /// But the SA's response may be stuck behind them, so after the first timeout they return their
    /// credit, and further packets for that GID get no path until the query ends.
    void resolve(link::PacketPtr packet, unsigned input);
    /// Returns false unless the MAD is a response to one of the router's SA queries.
    bool take_answer(const wire::Mad& mad);
    /// Empties the cache, because the subnet has changed. Waiting packets get no path.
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
