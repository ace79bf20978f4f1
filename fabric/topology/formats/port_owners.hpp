// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Works out which node a port belongs to, for the formats that give ports' GUIDs and not nodes'.
#pragma once

#include "topology/formats/survey.hpp"

namespace weft::fabric {

class PortOwners {
  public:
    /// One end of a link.
    struct Side {
        wire::NodeType type{};
        Lid lid{};
        unsigned port = 0;
        Guid guid{};
    };

    explicit PortOwners(Survey& survey) : survey_(survey) {}

    /// Adds the port to the survey, and its node if that is new.
    Survey::End place(const Side& side, std::string_view description);

  private:
    Survey::Node& owner_of(const Side& side, std::string_view description);

    Survey& survey_;
    std::unordered_map<Guid, Survey::Node*> by_port_guid_;
    std::map<std::pair<uint64_t, std::string>, Survey::Node*> by_first_guid_;
};

} // namespace weft::fabric
