// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The lab's private Ethernet, which carries SSH and programs' own start-up: a learning switch
// between guests and native hosts. It is no part of the fabric.
#pragma once

#include "device/frame_socket.hpp"
#include "wire/ethernet.hpp"

#include <list>
#include <map>

namespace weft::native {

class Lan {
  public:
    class Port {
      public:
        Port(Lan& lan, std::function<void(std::span<const std::byte>)> deliver);
        Port(const Port&) = delete;
        Port& operator=(const Port&) = delete;
        ~Port();

        void send(std::span<const std::byte> frame);

      private:
        Lan& lan_;
        std::function<void(std::span<const std::byte>)> deliver_;
    };

    /// Listens for a guest's QEMU.
    void add_guest(posix::Reactor& reactor, const std::filesystem::path& socket) {
        guests_.emplace_back(*this, reactor, socket);
    }

    /// Call it after the reactor has dispatched.
    void flush();

  private:
    struct Guest {
        Guest(Lan& lan, posix::Reactor& reactor, const std::filesystem::path& path)
            : socket(reactor, path, std::bind_front(&Port::send, &port)),
              port(lan, [this](std::span<const std::byte> frame) { socket.write(frame); }) {}

        device::FrameSocket socket;
        Port port;
    };

    std::vector<Port*> ports_;
    std::map<Mac, Port*> table_;
    std::list<Guest> guests_;
};

} // namespace weft::native
