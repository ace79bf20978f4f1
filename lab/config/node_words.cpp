// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/node_words.hpp"

#include "base/refusal.hpp"
#include "topology/parse.hpp"

#include <boost/url/decode_view.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace weft::lab {
namespace {

using fabric::LinkLayer;
using Node = fabric::Topology::Node;

/// In the order of wire::NodeType, from 1.
constexpr std::array<std::string_view, 3> node_types{"hca", "switch", "router"};
/// A description is written as a form's field is in a URL, so that it is one word.
const boost::urls::encoding_opts as_in_a_form{true};

/// The words that change `otherwise` into `rates`.
std::string words_of_rates(link::Rates rates, link::Rates otherwise) {
    const auto list = [](const auto& table, auto member, unsigned mask) {
        std::string names;
        for (const auto& each : table) {
            names += (mask & each.*member) != 0 ? weft::format("{}+", each.name) : "";
        }
        return std::has_single_bit(mask) ? names : names.substr(0, names.size() - 1);
    };
    const link::Rates lower = link::Rates::up_to(rates.widest().width, rates.fastest().speed);
    std::string words;
    if (rates.widths != otherwise.widths) {
        words += " width=" + (rates.widths == lower.widths
                                  ? std::string{rates.widest().name}
                                  : list(link::lane_counts, &link::LaneCount::width, rates.widths));
    }
    if (rates.speeds != otherwise.speeds) {
        words +=
            " speed=" + (rates.speeds == lower.speeds
                             ? std::string{rates.fastest().name}
                             : list(link::generations, &link::Generation::speed, rates.speeds));
    }
    return words;
}

std::string words_of_link(const Node& node) {
    if (node.link.kind == LinkLayer::infiniband) {
        return {};
    }
    return weft::format(" link={}{}{}{}",
                        node.link.kind == LinkLayer::both ? "infiniband+ethernet" : "ethernet",
                        node.link.pfc ? "" : " pfc=off", node.link.ecn ? "" : " ecn=off",
                        node.link.is_plain_nic ? " virtio=on" : "");
}

/// The GUID that a port usually has.
uint64_t usual_guid(const Node& node, size_t index) {
    return raw(node.identity.guid) + (node.is_switch() ? 0 : index + 1);
}

/// Takes a list that has a number for each of the node's end ports.
void take_for_each_port(fabric::Options& options, std::string_view key, uint64_t most, Node& node,
                        const auto& set) {
    const std::vector<std::string> values = split(options.take(key).value_or(""), "+");
    if (!values.empty() && values.size() != node.identity.addresses.size()) {
        refuse("{} needs {} numbers, with + between them", key, node.identity.addresses.size());
    }
    for (size_t index = 0; index < values.size(); ++index) {
        set(node.identity.addresses[index], parse_whole(values[index], key, 0, most));
    }
}

void take_identity(fabric::Options& options, Node& node) {
    constexpr size_t longest_description = 64;
    const auto number = [&](const char* key, uint64_t otherwise, uint64_t least, uint64_t most) {
        return parse_whole(options.take(key).value_or(std::to_string(otherwise)), key, least, most);
    };
    management::Identity& identity = node.identity;
    identity.guid = Guid{number("guid", 0, 1, UINT64_MAX)};
    identity.system_guid = Guid{number("system", raw(identity.guid), 0, UINT64_MAX)};
    identity.vendor_id = number("vendor", management::own_vendor_id, 0, mask24);
    identity.device_id = number("device", 0, 0, UINT16_MAX);
    identity.enhanced_port0 = parse_boolean(options.take("enhanced").value_or("off"), "enhanced");

    const std::string text = options.take("description").value_or(node.name);
    const auto encoded = boost::urls::make_pct_string_view(text);
    if (!encoded || encoded->decoded_size() > 4 * longest_description) {
        refuse("a description is short, and has + for a space and %XX for any other odd byte");
    }
    identity.description = encoded->decode(as_in_a_form);

    for (size_t index = 0; index < (node.is_switch() ? 1 : node.ports); ++index) {
        identity.addresses.push_back({Guid{usual_guid(node, index)}});
    }
    using management::Address;
    take_for_each_port(options, "port-guids", UINT64_MAX, node,
                       [](Address& each, uint64_t value) { each.guid = Guid{value}; });
    take_for_each_port(options, "lids", raw(Lid::first_multicast) - 1, node,
                       [](Address& each, uint64_t value) { each.lid = static_cast<Lid>(value); });
    take_for_each_port(options, "lmcs", 7, node,
                       [](Address& each, uint64_t value) { each.lmc = value; });
}

} // namespace

std::string words_of(const Node& node) {
    const management::Identity& identity = node.identity;
    std::string words = weft::format(
        "{} {} ports={}{}{} guid={:#x}", node_types.at(raw(node.type) - 1), node.name, node.ports,
        words_of_rates(node.rates, {}), words_of_link(node), raw(identity.guid));
    const auto add_if = [&](bool is_needed, const std::string& word) {
        words += is_needed ? ' ' + word : "";
    };
    add_if(identity.system_guid != identity.guid,
           weft::format("system={:#x}", raw(identity.system_guid)));
    add_if(identity.vendor_id != management::own_vendor_id,
           weft::format("vendor={:#x}", identity.vendor_id));
    add_if(identity.device_id != 0, weft::format("device={:#x}", identity.device_id));
    add_if(identity.enhanced_port0, "enhanced=on");
    add_if(node.anonymous, "anonymous=on");

    std::array<std::string, 3> lists{"port-guids=", "lids=", "lmcs="};
    std::array<bool, 3> are_needed{};
    for (size_t index = 0; const auto& [guid, lid, lmc] : identity.addresses) {
        const char* plus = index == 0 ? "" : "+";
        lists[0] += weft::format("{}{:#x}", plus, raw(guid));
        lists[1] += weft::format("{}{}", plus, raw(lid));
        lists[2] += weft::format("{}{}", plus, lmc);
        are_needed[0] |= raw(guid) != usual_guid(node, index++);
        are_needed[1] |= lid != Lid::none;
        are_needed[2] |= lmc != 0;
    }
    for (size_t index = 0; index < lists.size(); ++index) {
        add_if(are_needed.at(index), lists.at(index));
    }
    add_if(identity.description != node.name,
           "description=" + boost::urls::encode(identity.description,
                                                boost::urls::unreserved_chars + ":;/",
                                                as_in_a_form));
    return words;
}

void add_node_in_full(fabric::Topology& topology, fabric::Words words) {
    const auto* type = std::ranges::find(node_types, words.empty() ? "" : words.front());
    if (words.size() < 2 || type == node_types.end() || !fabric::is_plain_name(words[1])) {
        refuse("a node is hca, switch or router, then a plain name, and then its settings");
    }
    Node node{.type = static_cast<wire::NodeType>(type - node_types.begin() + 1), .name = words[1]};
    fabric::Options options{words.subspan(2)};
    node.ports = options.take_count("ports", 1, fabric::Topology::most_ports_of_a_node);
    node.rates = options.take_rates({});
    node.link = options.take_switch_link({});
    node.link.is_plain_nic = parse_boolean(options.take("virtio").value_or("off"), "virtio");
    node.anonymous = parse_boolean(options.take("anonymous").value_or("off"), "anonymous");
    take_identity(options, node);
    options.finish();

    const LinkLayer::Kind kind = node.link.kind;
    if ((kind == LinkLayer::both && (!node.is_of_host() || node.ports != 2)) ||
        (kind != LinkLayer::infiniband && node.is_router()) ||
        (node.link.is_plain_nic &&
         (kind != LinkLayer::ethernet || node.ports != 1 || !node.is_of_host()))) {
        refuse("{} cannot have that link layer", node.name);
    }
    if (!topology.named(node.name).empty() &&
        (!node.is_adapter() || !topology.nodes().back().is_adapter() ||
         topology.nodes().back().name != node.name)) {
        refuse("there is already a node named {}; only a host's HCAs, in a row, share a name",
               node.name);
    }
    topology.add_node(std::move(node));
}

std::string words_of(const fabric::Topology& topology, const fabric::Topology::Cable& cable) {
    const link::Cable usual = topology.usual_cable(cable.a, cable.b);
    std::string words =
        weft::format("{} {}{}", topology.name_of(cable.a), topology.name_of(cable.b),
                     words_of_rates(cable.rates, usual.rates));
    words +=
        cable.medium != usual.medium ? weft::format(" {}", fabric::to_string(cable.medium)) : "";
    words += cable.centimetres != usual.centimetres
                 ? weft::format(" length={}cm", cable.centimetres)
                 : "";
    words += cable.mtu != usual.mtu ? weft::format(" mtu={}", bytes(cable.mtu)) : "";
    if (cable.pace != link::Cable::unpaced) {
        words += cable.pace == link::Cable::line_rate
                     ? " rate=line"
                     : weft::format(" rate={}M", static_cast<double>(cable.pace) / 1e6);
    }
    return words;
}

} // namespace weft::lab
