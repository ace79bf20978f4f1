// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Two QPs with random settings, and a stream each way between them.
#pragma once

#include "model/stream.hpp"

#include <array>

namespace weft::sim {

class Conversation {
  public:
    struct Host {
        test::Driver* driver;
        uint16_t lid;
        std::string name;
    };

    /// It chooses the depth and the longest message of `terms`.
    Conversation(const Host& a, const Host& b, Terms terms, Dice& dice);
    Conversation(const Conversation&) = delete;
    Conversation& operator=(const Conversation&) = delete;
    ~Conversation() = default;

    /// Posts a few requests or receives.
    void act();
    /// Posts a last request each way.
    void conclude();
    /// Takes the completions, and with `replenish` fills the receive queues.
    void collect(bool replenish = false);

    [[nodiscard]] bool is_idle() const { return streams_[0]->is_idle() && streams_[1]->is_idle(); }
    void check_end() const;

    [[nodiscard]] bool is_reliable() const { return terms_.type == WEFT_QP_RC; }
    /// As a fault names the first QP.
    [[nodiscard]] const std::string& target() const { return target_; }

  private:
    [[nodiscard]] Endpoint make_end(const Host& host) const;
    void connect(Mtu mtu);

    Dice& dice_;
    Terms terms_;
    std::array<Endpoint, 2> ends_;
    std::array<std::unique_ptr<Stream>, 2> streams_; ///< by sender
    std::string target_;
};

} // namespace weft::sim
