// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// OpenSM's subnet.lst and ibdiagnet's .lst, which have a line for each link. Numbers are in
// hexadecimal. Here one end is written out:
//
//     { SW Ports:24 SystemGUID:0002c90200001234 NodeGUID:0002c90200001234 PortGUID:0002c90200001234
//       VenID:0002C9 DevID:CB20 Rev:00000000 {leaf1} LID:0002 PN:0A } { CA ... } PHY=4x LOG=ACT
//       SPD=25
#pragma once

#include "topology/formats/cursor.hpp"
#include "topology/formats/survey.hpp"

namespace weft::fabric {

class LinkList {
  public:
    explicit LinkList(Survey& survey) : survey_(survey) {}

    /// Returns false if the line is not in this format.
    bool read(Cursor line);
    void finish() {}

  private:
    Survey::End read_end(Cursor& line);

    Survey& survey_;
};

} // namespace weft::fabric
