// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What iblinkinfo prints: a heading for each node, and a line for each of its ports.
//
//     Switch: 0x0002c90200001234 leaf1:
//         2  10[  ] ==( 4X  25.78125 Gbps Active/  LinkUp)==>  7  1[  ] "node1 HCA-1" ( )
//     CA: node1 HCA-1:
//         0x0002c90300005679  7  1[  ] ==( 4X  25.78125 Gbps Active/  LinkUp)==>  2  10[  ] ...
//
// Such a line has no GUID for the far end, which is found by its own line. With -l there are no
// headings, and each line has both ends' GUIDs and descriptions, but not their types.
#pragma once

#include "topology/formats/cursor.hpp"
#include "topology/formats/port_owners.hpp"

namespace weft::fabric {

class LinkInfo {
  public:
    explicit LinkInfo(Survey& survey) : survey_(survey) {}

    /// Returns false if the line is not in this format.
    bool read(Cursor line);
    /// Adds all that has been read to the survey.
    void finish();

  private:
    /// Its type and its GUID are 0 where the line does not say.
    struct End : PortOwners::Side {
        std::string_view description;
    };
    struct Line {
        End near;
        std::optional<End> far;
        Survey::LinkFacts facts;
        Place place;
    };

    bool read_heading(Cursor line);
    void find_far_guids();
    void make_up_guid(End& end);
    void find_types();

    Survey& survey_;
    std::optional<End> heading_;
    std::deque<Line> lines_;
    /// By LID and description: the switches that have headings, and the nodes that have none.
    std::map<std::pair<Lid, std::string_view>, Guid> guids_;
    uint32_t made_up_ = 0;
};

} // namespace weft::fabric
