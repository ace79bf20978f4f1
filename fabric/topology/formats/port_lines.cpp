// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/port_lines.hpp"

#include "topology/formats/seen_rates.hpp"

namespace weft::fabric {

std::optional<PortLines::Side> PortLines::read_side(Cursor& line) {
    constexpr std::array<std::string_view, 3> types{"CA", "SW", "RT"};
    const auto* type = std::ranges::find(types, line.word());
    if (type == types.end() || !line.at_digit()) {
        return std::nullopt;
    }
    const auto lid = static_cast<Lid>(line.number("a LID", UINT16_MAX));
    const auto port =
        static_cast<unsigned>(line.number("a port's number", Topology::most_ports_of_a_node));
    return Side{static_cast<wire::NodeType>(type - types.begin() + 1), lid, port,
                Guid{line.number("a GUID", UINT64_MAX, 16)}};
}

bool PortLines::read(Cursor line) {
    const std::optional<Side> near = read_side(line);
    if (!near) {
        return false;
    }
    const std::string_view width = line.word();
    const std::string_view speed = line.word();
    if (!line.skip("-")) {
        owners_.place(*near, line.quoted("a description", '\'', true));
        return true;
    }
    const std::optional<Side> far = read_side(line);
    if (!far) {
        refuse(R"(expected CA, SW or RT and a LID after the "-")");
    }
    line.expect("(");
    const std::string_view both = line.quoted("two descriptions", '\'', true);
    line.expect(")");
    for (size_t mark = both.find('\''); mark != std::string_view::npos;
         mark = both.find('\'', mark + 1)) {
        if (Cursor second{both.substr(mark + 1)};
            second.skip("-") && second.rest().starts_with('\'')) {
            const Survey::End a = owners_.place(*near, both.substr(0, mark));
            survey_.add_link(a, owners_.place(*far, second.rest().substr(1)),
                             parse_seen_rate(width, speed));
            return true;
        }
    }
    refuse("expected two descriptions, as in ( 'one' - 'other' )");
}

} // namespace weft::fabric
