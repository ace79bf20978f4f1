// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Asks a running lab's subnet administrators about paths. It blocks, as a MadPort does.
#pragma once

#include "daemon/protocol.hpp"
#include "diagnosis/diagnosis.hpp"
#include "supervisor/mad_port.hpp"

#include <list>
#include <map>

namespace weft::lab {

class SaClient {
  public:
    SaClient(const LabFolder& lab, fabric::PortId asking_port);

    /// Whether the SA answers a query in time. OpenSM does not while it is routing.
    [[nodiscard]] bool answers(std::chrono::milliseconds timeout);
    /// The SLs of the paths from a port, indexed by destination LID, with 0 where there is no path.
    /// Returns nullopt if the SA does not answer.
    std::optional<std::vector<uint8_t>> sls_from(Lid source, std::optional<PKey> pkey = {});
    /// Like sls_from(), for one path.
    std::optional<uint8_t> sl_of(Lid source, Lid destination, PKey pkey);

  private:
    struct Query {
        Lid source;
        std::optional<Lid> destination;
        std::optional<PKey> pkey;
    };
    std::span<const std::byte> ask(const Query& query, std::chrono::milliseconds timeout);

    MadPort port_;
    Lid manager_lid_;
};

/// An SaClient for each subnet that has a master SM.
class SaClients {
  public:
    SaClients(const LabFolder& lab, const std::vector<daemon::Subnet>& subnets);

    /// Null if the port's subnet has no master SM.
    [[nodiscard]] SaClient* of(fabric::PortId host_port) const;

  private:
    std::list<SaClient> clients_;
    std::map<fabric::PortId, SaClient*> by_port_;
};

/// Queries an SM's SMInfo from the SM's own port, which works even if the routes are broken.
telemetry::SubnetManager ask_manager(const LabFolder& lab, fabric::PortId port);
/// Likewise from another port, to the manager's LID.
telemetry::SubnetManager ask_manager(const LabFolder& lab, fabric::PortId port, Lid lid,
                                     fabric::PortId from);

} // namespace weft::lab
