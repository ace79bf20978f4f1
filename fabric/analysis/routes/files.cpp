// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "routes/files.hpp"

#include "topology/formats/cursor.hpp"

#include <boost/algorithm/hex.hpp>
#include <istream>
#include <nlohmann/json.hpp>

namespace weft::fabric {
namespace {

using nlohmann::json;

constexpr int routes_version = 1;
constexpr uint8_t no_route = 255;

std::string to_hex(const std::vector<uint8_t>& bytes) {
    std::string text;
    boost::algorithm::hex_lower(bytes, std::back_inserter(text));
    return text;
}

std::vector<uint8_t> from_hex(const std::string& text) try {
    std::vector<uint8_t> bytes;
    boost::algorithm::unhex(text, std::back_inserter(bytes));
    return bytes;
} catch (const boost::algorithm::hex_decode_error&) {
    refuse("{} is not bytes in hexadecimal", quote(text));
}

/// Every number in the format is a count, a port or a LID.
json parse_record(std::string_view line) {
    return json::parse(line, [](int /*depth*/, json::parse_event_t /*event*/, const json& value) {
        if (value.is_number() && (!value.is_number_unsigned() || value > UINT16_MAX)) {
            refuse("{} is not a whole number from 0 to {}", value.dump(), UINT16_MAX);
        }
        return true;
    });
}

uint64_t word_in(const json& text) {
    return Cursor{text.get<std::string>()}.number("a hexadecimal number", UINT64_MAX, 16);
}

json record_of_port(const Routes::Port& port) {
    json record = json::object();
    if (port.peer) {
        record["peer"] = {port.peer->node, port.peer->port};
    }
    for (const link::SlToVl table : port.vls) {
        record["lanes"].push_back(weft::format("{:016x}", raw(table)));
    }
    if (port.address.guid != Guid{}) {
        record.update({{"guid", to_string(port.address.guid)},
                       {"lid", raw(port.address.lid)},
                       {"lmc", port.address.lmc}});
    }
    if (port.pkeys) {
        record["pkeys"] = *port.pkeys;
    }
    if (!port.sls.empty()) {
        record["levels"] = to_hex(port.sls);
    }
    return record;
}

Routes::Port port_from(const json& record) {
    Routes::Port port{.sls = from_hex(record.value("levels", ""))};
    if (record.contains("pkeys")) {
        port.pkeys = record["pkeys"].get<std::vector<PKey>>();
    }
    if (record.contains("peer")) {
        port.peer = {record["peer"].at(0), record["peer"].at(1)};
        port.vls.push_back(link::SlToVl{word_in(record.at("lanes").at(0))});
        for (size_t input = 1; input < record["lanes"].size(); ++input) {
            port.vls.push_back(link::SlToVl{word_in(record["lanes"][input])});
        }
    }
    if (record.contains("guid")) {
        port.address = {Guid{word_in(record["guid"])}, Lid{record.at("lid").get<uint16_t>()},
                        static_cast<uint8_t>(record.at("lmc").get<unsigned>() % 8)};
    }
    return port;
}

void check_peers(const Routes& routes) {
    for (const Routes::Node& node : routes.nodes) {
        for (const Routes::Port& port : node.ports) {
            if (port.peer && (port.peer->node >= routes.nodes.size() ||
                              port.peer->port >= routes.nodes[port.peer->node].ports.size())) {
                refuse("{} is cabled to a port that the file does not have", quote(node.name));
            }
        }
    }
}

json to_record(const Routes::Node& node) {
    json record{{"name", node.name}, {"guid", to_string(node.guid)}, {"ports", json::array()}};
    std::ranges::transform(node.ports, std::back_inserter(record["ports"]), record_of_port);
    if (node.is_switch) {
        record["table"] = to_hex(node.table);
    }
    if (node.is_aggregation_node) {
        record["aggregation_node"] = true;
    }
    return record;
}

Routes::Node from_record(const json& record) {
    Routes::Node node{record.at("name"),
                      Guid{word_in(record.at("guid"))},
                      record.contains("table"),
                      {},
                      from_hex(record.value("table", "")),
                      record.value("aggregation_node", false)};
    std::ranges::transform(record.at("ports"), std::back_inserter(node.ports), port_from);
    if (node.ports.empty() || node.ports.size() > Topology::most_ports_of_a_node + 1 ||
        node.ports[0].peer) {
        refuse("{} has impossible ports", quote(node.name));
    }
    return node;
}

Routes read_own_format(const json& heading, const std::function<bool(std::string&)>& next_line) {
    if (heading.value("format", "") != "weft-routes" || heading.at("version") != routes_version) {
        refuse("this is not version {} of what \"weft routes save\" writes", routes_version);
    }
    Routes routes;
    for (std::string line; routes.nodes.size() < Topology::most_nodes && next_line(line);) {
        if (!Cursor{line}.at_end()) {
            routes.nodes.push_back(from_record(parse_record(line)));
        }
    }
    if (routes.nodes.size() != heading.at("nodes")) {
        refuse("it ends after {} of its {} nodes", routes.nodes.size(), heading["nodes"].dump());
    }
    check_peers(routes);
    return routes;
}

/// Parses a dump. It gives each LID's port GUID, so entries move to the LIDs those ports have now.
class DumpReader {
  public:
    explicit DumpReader(Routes present) : routes_(std::move(present)) {
        for (Routes::Node& node : routes_.nodes) {
            node.table.clear();
            nodes_[node.guid] = &node;
            for (Routes::Port& port : node.ports) {
                addresses_[port.address.guid] = port.address;
                port.pkeys.reset(); // the P_Keys may have changed since the dump
            }
        }
    }

    void read(std::string_view text) {
        Cursor line{text};
        if (line.skip("Unicast lids")) {
            const Guid guid = guid_after(text, " guid ");
            if (!nodes_.contains(guid)) {
                refuse("the fabric has no switch {}", to_string(guid));
            }
            current_ = nodes_[guid];
            found_any_ = true;
        } else if (line.skip("Multicast mlids")) {
            current_ = nullptr;
        } else if (current_ != nullptr && line.rest().starts_with("0x")) {
            read_entry(line, guid_after(text, "portguid "));
        }
    }

    Routes finish() {
        if (!found_any_) {
            refuse(
                "it is neither what \"weft routes save\" writes nor a dump of forwarding tables");
        }
        return std::move(routes_);
    }

  private:
    /// An entry with no port GUID keeps its LID, unless an entry with a GUID now maps to that LID.
    void read_entry(Cursor& line, Guid guid) {
        auto lid = static_cast<unsigned>(line.number("a LID", raw(Lid::first_multicast) - 1));
        const auto port = static_cast<uint8_t>(line.number("a port's number", no_route));
        if (guid != Guid{}) {
            const auto owner = addresses_.find(guid);
            if (owner == addresses_.end()) {
                return;
            }
            lid = raw(owner->second.lid) + (lid % (1U << owner->second.lmc));
        }
        current_->table.resize(std::max<size_t>(current_->table.size(), lid + 1), no_route);
        if (guid != Guid{} || current_->table[lid] == no_route) {
            current_->table[lid] = port;
        }
    }

    static Guid guid_after(std::string_view text, std::string_view label) {
        const size_t at = text.find(label);
        return Guid{at == std::string_view::npos
                        ? 0
                        : Cursor{text.substr(at + label.size())}.number("a GUID", UINT64_MAX, 16)};
    }

    Routes routes_;
    std::unordered_map<Guid, Routes::Node*> nodes_;
    std::unordered_map<Guid, management::Address> addresses_;
    Routes::Node* current_ = nullptr;
    bool found_any_ = false;
};

} // namespace

void write_routes(std::ostream& out, const Routes& routes) {
    out << json{{"format", "weft-routes"},
                {"version", routes_version},
                {"nodes", routes.nodes.size()}}
        << '\n';
    for (const Routes::Node& node : routes.nodes) {
        out << to_record(node) << '\n';
    }
}

void write_forwarding_dump(std::ostream& out, const Routes& routes) {
    std::map<unsigned, std::string> owners;
    for (const Routes::Node& node : routes.nodes) {
        for (const Routes::Port& port : node.ports) {
            for (unsigned offset = 0;
                 port.address.lid != Lid::none && offset < 1U << port.address.lmc; ++offset) {
                owners[raw(port.address.lid) + offset] = weft::format(
                    "{} portguid {}: '{}'", node.is_switch ? "Switch" : "Channel Adapter",
                    to_string(port.address.guid), node.name);
            }
        }
    }
    for (const Routes::Node& node : routes.nodes) {
        if (node.table.empty()) {
            continue;
        }
        out << weft::format("Unicast lids [0-{}] of switch Lid {} guid {} ('{}'):\n",
                            node.table.size() - 1, raw(node.ports[0].address.lid),
                            to_string(node.guid), node.name);
        for (const auto& [lid, owner] : owners) {
            if (lid < node.table.size() && node.table[lid] != no_route) {
                out << weft::format("{:#06x} {:03} # {}\n", lid, node.table[lid], owner);
            }
        }
    }
}

Routes read_routes(const std::string& name, std::istream& in,
                   const std::function<Routes()>& present) {
    unsigned number = 0;
    const auto next_line = [&](std::string& line) {
        const bool found = !std::getline(in, line).fail();
        number += found ? 1 : 0;
        return found;
    };
    try {
        std::string line;
        next_line(line);
        Cursor first{line};
        first.skip("\xef\xbb\xbf");
        if (first.rest().starts_with('{')) {
            return read_own_format(parse_record(first.rest()), next_line);
        }
        DumpReader dump{present()};
        for (dump.read(first.rest()); next_line(line);) {
            dump.read(line);
        }
        return dump.finish();
    } catch (const std::invalid_argument& error) {
        refuse("{}:{}: {}", name, number, error.what());
    } catch (const json::exception& error) {
        refuse("{}:{}: this is not as \"weft routes save\" wrote it: {}", name, number,
               quote(error.what()));
    }
}

} // namespace weft::fabric
