// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The lines of "ibnetdiscover -p", one for each port:
//
//     SW  2 10 0x0002c90200001234 4x EDR - CA  7  1 0x0002c90300005679 ( 'leaf1' - 'node1 HCA-1' )
//     SW  2 11 0x0002c90200001234 4x ???                                 'leaf1'
#pragma once

#include "topology/formats/cursor.hpp"
#include "topology/formats/port_owners.hpp"

namespace weft::fabric {

class PortLines {
  public:
    explicit PortLines(Survey& survey) : survey_(survey) {}

    /// Returns false if the line is not in this format.
    bool read(Cursor line);

  private:
    using Side = PortOwners::Side;

    static std::optional<Side> read_side(Cursor& line);

    Survey& survey_;
    PortOwners owners_{survey_};
};

} // namespace weft::fabric
