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

    /// OpenSM does not while it is routing.
    [[nodiscard]] bool answers(std::chrono::milliseconds timeout);
    /// The service levels of the paths from a port, by destination LID, with 0 where there is no
    /// path. Nothing if it does not answer.
    std::optional<std::vector<uint8_t>> sls_from(Lid source, std::optional<PKey> pkey = {});
    /// The same for one path.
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

/// One for each subnet that has a master.
class SaClients {
  public:
    SaClients(const LabFolder& lab, const std::vector<daemon::Subnet>& subnets);

    /// Null if the port's subnet has none.
    [[nodiscard]] SaClient* of(fabric::PortId host_port) const;

  private:
    std::list<SaClient> clients_;
    std::map<fabric::PortId, SaClient*> by_port_;
};

/// For SMInfo, from its own port, so that a manager answers even where the routes are broken.
telemetry::Manager ask_manager(const LabFolder& lab, fabric::PortId port);

} // namespace weft::lab
