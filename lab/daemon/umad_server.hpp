// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Serves management programs on the host, as if each ran on one of the fabric's nodes.
#pragma once

#include "base/connection.hpp"
#include "native/mad_agents.hpp"
#include "network/fabric.hpp"
#include "umad/protocol.hpp"

#include <list>

namespace weft::daemon {

class UmadServer {
  public:
    UmadServer(posix::Reactor& reactor, const std::filesystem::path& socket, fabric::Fabric& fabric,
               hosts::MadLayers& layers);

    /// Sends delivered MADs to the clients, and drops clients that have disconnected. Cheap if
    /// there is nothing to do. Returns whether a client has disconnected.
    bool flush(bool dispatched) { return (has_output_ || dispatched) && flush_clients(); }

  private:
    class Client {
      public:
        Client(UmadServer& server, posix::Fd socket);
        Client(const Client&) = delete;
        Client& operator=(const Client&) = delete;
        ~Client();

        posix::Connection connection;

      private:
        void read_frames();
        std::string serve(const umad::Header& header, std::span<const std::byte> body);
        int open(umad::Device device, bool as_manager);
        void deliver(const umad::Header& header, std::span<const std::byte> message);

        UmadServer& server_;
        hosts::MadLayer* layer_ = nullptr;
        bool is_manager_ = false;
        std::optional<native::MadAgents> agents_;
    };

    bool flush_clients();
    [[nodiscard]] bool has_node(uint32_t node) const {
        return node < fabric_.topology().nodes().size() && fabric_.is_here(node);
    }

    posix::Reactor& reactor_;
    fabric::Fabric& fabric_;
    hosts::MadLayers& layers_;
    std::list<Client> clients_;
    std::atomic<bool> has_output_ = false; ///< any shard may set it
    posix::Reactor::Watch listener_;
};

} // namespace weft::daemon
