// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The lines of "ibnetdiscover -p", one for each port:
//
//     SW  2 10 0x0002c90200001234 4x EDR - CA  7  1 0x0002c90300005679 ( 'leaf1' - 'node1 HCA-1' )
//     SW  2 11 0x0002c90200001234 4x ???                                 'leaf1'
#pragma once

#include "topology/formats/cursor.hpp"
#include "topology/formats/survey.hpp"

namespace weft::fabric {

class PortLines {
  public:
    explicit PortLines(Survey& survey) : survey_(survey) {}

    /// Returns false if the line is not in this format.
    bool read(Cursor line);

  private:
    struct Side {
        wire::NodeType type;
        Lid lid;
        unsigned port;
        Guid guid;
    };

    static std::optional<Side> read_side(Cursor& line);
    Survey::Node& owner_of(const Side& side, std::string_view description);
    Survey::End place(const Side& side, std::string_view description);

    Survey& survey_;
    std::unordered_map<Guid, Survey::Node*> by_port_guid_;
    std::map<std::pair<uint64_t, std::string>, Survey::Node*> by_first_guid_;
};

/// ibnetdiscover prints "?" for an unknown width or speed. If only one is unknown, use its default.
Survey::LinkFacts parse_seen_rate(std::string_view width, std::string_view speed);

} // namespace weft::fabric
