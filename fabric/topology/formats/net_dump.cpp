// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/net_dump.hpp"

#include "topology/formats/seen_rates.hpp"

namespace weft::fabric {
namespace {

std::vector<std::string_view> cells_between_colons(std::string_view text) {
    std::vector<std::string_view> cells;
    for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
        end = std::min(text.find(':', start), text.size());
        const std::string_view cell = Cursor{text.substr(start, end - start)}.rest();
        cells.push_back(cell.substr(0, cell.find_last_not_of(" \t") + 1));
    }
    return cells;
}

} // namespace

bool NetDump::read_heading(Cursor line) {
    if (!line.rest().starts_with('"') || line.rest().rfind('"') == 0) {
        return false;
    }
    const std::string_view description = line.quoted("a description", '"', true);
    if (!line.skip(",")) {
        return false;
    }
    line.take(line.rest().find("0x")); // the vendor
    current_ = Guid{line.number("a GUID", UINT64_MAX)};
    line.expect(",");
    line.expect("LID");
    Block& block = blocks_[current_];
    block.lid = static_cast<Lid>(line.number("a LID", UINT16_MAX));
    block.description = description;
    return true;
}

void NetDump::read_row(const std::vector<std::string_view>& cells, Cursor description) {
    const auto cell = [&](std::string_view name) {
        const size_t index = std::ranges::find(columns_, name) - columns_.begin();
        if (index >= std::min(columns_.size(), cells.size())) {
            refuse("this row has no column {}", quote(name));
        }
        return cells[index];
    };
    Row& row = rows_.emplace_back(current_);
    row.port = Cursor{cell("IB#")}.number("a port's number", Topology::most_ports_of_a_node);
    row.place = survey_.here;
    blocks_[current_].ports[cells.front()] = row.port;
    if (cell("Sta") == "DOWN" || cell("Neighbor Guid").empty()) {
        return;
    }
    row.far_guid = Guid{Cursor{cell("Neighbor Guid")}.number("a GUID", UINT64_MAX, 16)};
    row.far_label = cell("N#");
    row.far_lid = static_cast<Lid>(Cursor{cell("NLID")}.number("a LID", UINT16_MAX));
    row.far_description = description.quoted("a description", '"', true);
    row.facts = parse_seen_rate(cell("LWA"), cell("LSA"));
}

bool NetDump::read(Cursor line) {
    if (read_heading(line)) {
        return true;
    }
    std::vector<std::string_view> cells = cells_between_colons(line.take(line.rest().find('"')));
    if (cells.size() > 3 && cells[0] == "#" && cells[1] == "IB#") {
        columns_ = std::move(cells);
        return true;
    }
    constexpr std::array<std::string_view, 4> states{"ACT", "ARM", "INI", "DOWN"};
    if (cells.size() < 3 || std::ranges::count(states, cells[2]) == 0) {
        return false;
    }
    if (current_ == Guid{} || columns_.empty()) {
        refuse("this port comes before its switch's heading, or before the names of the columns");
    }
    read_row(cells, line);
    return true;
}

PortOwners::Side NetDump::side_of(Guid guid, unsigned port) const {
    const Block& block = blocks_.at(guid);
    const bool is_switch = block.ports.size() > Topology::most_ports_of_an_hca;
    return {is_switch ? wire::NodeType::switch_node : wire::NodeType::channel_adapter, block.lid,
            port, guid};
}

/// A neighbour that has no rows is an HCA, whose label ends in its port's number.
PortOwners::Side NetDump::far_side_of(const Row& row) const {
    if (const auto block = blocks_.find(row.far_guid); block != blocks_.end()) {
        const auto port = block->second.ports.find(row.far_label);
        if (port == block->second.ports.end()) {
            refuse("{} has no row for its port {}", quote(row.far_description),
                   quote(row.far_label));
        }
        return side_of(row.far_guid, port->second);
    }
    Cursor number{row.far_label.substr(row.far_label.find_last_not_of("0123456789") + 1)};
    return {wire::NodeType::channel_adapter, row.far_lid,
            static_cast<unsigned>(number.number("a port's number", Topology::most_ports_of_a_node)),
            row.far_guid};
}

void NetDump::finish() {
    PortOwners owners{survey_};
    for (const Row& row : rows_) {
        survey_.here = row.place;
        const Survey::End near =
            owners.place(side_of(row.guid, row.port), blocks_[row.guid].description);
        if (row.far_guid != Guid{}) {
            survey_.add_link(near, owners.place(far_side_of(row), row.far_description), row.facts);
        }
    }
}

} // namespace weft::fabric
