// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One open umad device of a node in a running fabric. It mirrors the kernel's read(), write() and
// agent registration. Errors are thrown as std::system_error, with the kernel's errno.
#pragma once

#include "base/posix.hpp"
#include "umad/protocol.hpp"

#include <bitset>
#include <mutex>
#include <optional>

namespace weft::umad {

class Client {
  public:
    explicit Client(const std::filesystem::path& socket) : socket_(posix::connect_to(socket)) {}

    /// The descriptor polls readable exactly when a message is waiting.
    [[nodiscard]] int fd() const { return socket_.get(); }

    /// Sends a request that takes a Device. Returns the reply without its leading errno value.
    std::string ask(Request request, Device device);

    /// Fills in the request's id.
    void register_agent(ib_user_mad_reg_req2& request);
    void unregister_agent(uint32_t id);

    /// `frame` is a Header followed by the MAD.
    void write(std::span<const std::byte> frame);
    /// Returns the frame's size. If that exceeds `out`, copies only the start and keeps it queued.
    size_t read(std::span<std::byte> out, bool wait);

  private:
    using FirstPart = std::array<std::byte, shortest_frame>;

    static FirstPart make_frame(Header header, std::span<const std::byte> body);
    std::string call(Request request, uint32_t id, std::span<const std::byte> body);
    void send_all(std::span<const std::byte> bytes, int attachment = -1) const;
    void receive_all(std::span<std::byte> bytes, bool wait) const;

    posix::Fd socket_;
    std::mutex writing_;
    std::bitset<most_agents> agents_;
    std::mutex reading_;
    std::optional<FirstPart> too_long_; ///< start of a frame whose rest is still in the socket
};

} // namespace weft::umad
