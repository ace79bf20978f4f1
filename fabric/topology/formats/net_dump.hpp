// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibdiagnet's .net_dump: a heading for each switch, the names of the columns, and a row for each
// port. Here some columns are left out:
//
//     "MF0;leaf1:MQM9700/U1", Mellanox, 0x2c90200001234, LID 2
//       #     : IB# : Sta : LWA : LSA : Neighbor Guid   : N# : NLID : Neighbor Description
//       1/5/2 : 10  : ACT : 4x  : 100 : 0x2c90300005679 : 1  : 7    : "node1 HCA-1"
//
// "#" is the label on the switch's front, and "IB#" is the port's number. "N#" is a label, so the
// neighbour's own rows are needed to make a number of it.
#pragma once

#include "topology/formats/cursor.hpp"
#include "topology/formats/port_owners.hpp"

namespace weft::fabric {

class NetDump {
  public:
    explicit NetDump(Survey& survey) : survey_(survey) {}

    /// Returns false if the line is not in this format.
    bool read(Cursor line);
    /// Adds all that has been read to the survey.
    void finish();

  private:
    struct Block {
        Lid lid{};
        std::string_view description;
        std::map<std::string_view, unsigned> ports; ///< by label
    };
    struct Row {
        Guid guid{};
        unsigned port = 0;
        Place place;
        // The rest is of the neighbour, if there is one.
        Guid far_guid{};
        std::string_view far_label;
        Lid far_lid{};
        std::string_view far_description;
        Survey::LinkFacts facts;
    };

    bool read_heading(Cursor line);
    void read_row(const std::vector<std::string_view>& cells, Cursor description);
    [[nodiscard]] PortOwners::Side side_of(Guid guid, unsigned port) const;
    [[nodiscard]] PortOwners::Side far_side_of(const Row& row) const;

    Survey& survey_;
    std::unordered_map<Guid, Block> blocks_;
    Guid current_{};
    std::vector<std::string_view> columns_;
    std::deque<Row> rows_;
};

} // namespace weft::fabric
