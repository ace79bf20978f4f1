// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What Linux's RDMA subsystem would keep for a native host: its HCAs, their ports, and the RDMA
// CM's port numbers. Nothing here does I/O; lab/native joins it to the host's processes.
#pragma once

#include "kernel/cm_id.hpp"

namespace weft::kernel {

class Host {
  public:
    struct Hca {
        Hca(Host& host, hca::Adapter& adapter, std::span<weft_doorbell_page> doorbell_pages,
            unsigned context_step, hosts::MadLayers& layers);

        Device device;
        std::deque<Port> ports; ///< port 1 is the first
        ConnectionManager cm;
    };

    explicit Host(link::Scheduler& own) : scheduler(own) {}

    /// The first port of a device that is present for which `is_wanted` holds, or null.
    Port* find_port(const std::function<bool(const Port&)>& is_wanted);
    [[nodiscard]] std::optional<IpStack::Route> route(Gid destination, unsigned interface) const {
        return ip_stack != nullptr ? ip_stack->route(destination, interface) : std::nullopt;
    }

    /// Whether a program listens on that port of the RDMA CM's, in any port space.
    [[nodiscard]] bool is_listening(uint16_t port) const;

    link::Scheduler& scheduler;
    IpStack* ip_stack = nullptr; ///< null while the host is not running
    std::deque<Hca> hcas;
    std::multimap<uint32_t, CmId*> bindings; ///< by port space and port
    uint32_t ephemeral_ports_given = 0;

  private:
    [[nodiscard]] ConnectionManager::Welcome welcome(const std::shared_ptr<Connection>& request,
                                                     uint64_t service_id,
                                                     const Connection::Offer& offer) const;
};

} // namespace weft::kernel
