// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A script that a guest's agent runs, and its streams. qemu/guest/agent/protocol.h has the
// protocol.
#pragma once

#include "supervisor/event_loop.hpp"

struct agent_frame;

namespace weft::lab {

class AgentLink;

/// It counts as running until the script has ended and its output has been passed on. The
/// destructor hangs up: the script's streams are closed, and it is not killed.
class Session final : public Child::State, public std::enable_shared_from_this<Session> {
  public:
    /// The status of a session whose guest could not be reached, or was lost.
    static constexpr int lost = 255;

    Session(AgentLink& link, uint32_t id) : link_(link), id_(id) {}
    ~Session() override;

    /// Any signal hangs up.
    void signal(int number) override;
    void resize_terminal(uint16_t rows, uint16_t columns);

    // Call one of these three, or else take_output() as the output comes.
    /// Gives the script no input, and passes both its outputs to `consume`.
    void consume_output(EventLoop::Consumer consume);
    /// Joins the script's three streams to these. They are non-blocking until the session ends.
    void attach(std::span<const posix::Fd> streams);
    /// Joins its input and output to a connection, and drops its errors.
    void attach_socket(const posix::Fd& socket);

    void end_input();
    [[nodiscard]] bool has_output() const;
    /// What has come on stream 1 or 2 since the last call.
    std::string take_output(unsigned stream);
    [[nodiscard]] bool was_lost() const { return was_lost_; }

  private:
    friend class AgentLink;

    struct Attached {
        Attached(const asio::any_io_executor& executor, const posix::Fd& fd);
        Attached(const Attached&) = delete;
        Attached& operator=(const Attached&) = delete;
        ~Attached();

        int flags; ///< as they were
        Stream stream;
        std::string bytes;
        bool is_busy = false;
    };

    /// Returns false if the agent has broken the protocol.
    bool receive(const agent_frame& frame, std::string_view payload);
    void lose();
    void read_input();
    void write_output(unsigned stream);
    void finish_if_done();
    void finish();

    AgentLink& link_;
    const uint32_t id_;
    size_t input_in_flight_ = 0; ///< bytes of the window that are in use
    std::array<std::string, 3> output_;
    std::array<bool, 3> has_ended_{};
    std::array<std::optional<Attached>, 3> attached_;
    EventLoop::Consumer consume_;
    std::optional<int> exit_status_;
    bool is_socket_ = false;
    bool was_lost_ = false;
};

} // namespace weft::lab
