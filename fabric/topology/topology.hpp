// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A description of a fabric: its nodes, the cables between them, and the names that people use.
//
// Whatever would make it contradict itself or outgrow its limits throws std::invalid_argument.
#pragma once

#include "link/cable.hpp"
#include "management/node.hpp"
#include "topology/link_layer.hpp"

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace weft::fabric {

/// A node's index in the topology, and the number of one of its ports.
struct PortId {
    uint32_t node = 0;
    unsigned port = 0;
    friend auto operator<=>(const PortId&, const PortId&) = default;
};

enum class NodeKind : uint8_t { hca, nic, switch_, router };

/// A node as others see it: in the API, in readings of the fabric, and in metrics.
struct NodeInfo {
    std::string name;
    NodeKind type{};
    Guid guid{};
    std::string description;
    bool is_aggregation_node = false;
    std::optional<uint32_t> other_rank; ///< the rank that runs it, if not this one

    [[nodiscard]] bool is_switch() const { return type == NodeKind::switch_; }
};

/// Something that is wrong with a fabric, and where.
struct Finding {
    std::string kind;
    std::string place; ///< a port's name, or a node's
    std::string message;
    std::vector<std::string> related;  ///< other ports or nodes that are involved
    std::string advice;                ///< what to do about it
    std::vector<std::string> commands; ///< stock ones, that show more of it
};

class Topology {
  public:
    /// One subnet has this many unicast LIDs, and each switch or HCA needs at least one.
    static constexpr size_t most_nodes = raw(Lid::first_multicast) - 1;
    static constexpr size_t most_ports = 1'000'000;
    static constexpr unsigned most_ports_of_a_node = 254;
    // The most that a guest can drive.
    static constexpr unsigned most_hcas_of_a_vm = 16;
    static constexpr unsigned most_ports_of_an_hca = 2;

    struct Node {
        wire::NodeType type = wire::NodeType::channel_adapter;
        std::string name;       ///< of the switch, or of the host that the HCA is in
        bool anonymous = false; ///< the name had to be made from its GUID
        management::Identity identity;
        unsigned ports = 1;
        link::Rates rates;
        LinkLayer link;
        /// In a lab that is split over MPI ranks: the rank that runs the node, if not this one.
        std::optional<uint32_t> far_rank;
        uint32_t shard = 0; ///< within its rank
        /// For a virtual function, and for the switch that joins them: the HCA that they are in.
        std::optional<uint32_t> physical_function;

        [[nodiscard]] bool is_switch() const { return type == wire::NodeType::switch_node; }

        [[nodiscard]] bool is_infiniband_switch() const {
            return is_switch() && link.kind != LinkLayer::ethernet;
        }
        [[nodiscard]] bool is_router() const { return type == wire::NodeType::router; }
        /// A switch that has SHARP shows that part of itself as a channel adapter on a port of its
        /// own. It is in no host, and sends no host's traffic.
        [[nodiscard]] bool is_aggregation_node() const;
        [[nodiscard]] bool is_of_host() const {
            return type == wire::NodeType::channel_adapter && !is_aggregation_node();
        }
        [[nodiscard]] bool is_adapter() const { return is_of_host() && !link.is_plain_nic; }
        /// The address of a port's end port: the port itself on an HCA, or port 0 on a switch.
        [[nodiscard]] const management::Address& address(unsigned port) const {
            return identity.addresses[is_switch() ? 0 : port - 1];
        }
    };
    struct Cable : link::Cable {
        PortId a;
        PortId b;

        [[nodiscard]] PortId other(PortId end) const { return end == a ? b : a; }
    };

    Topology() = default;
    /// Makes a topology again from its nodes() and cables().
    Topology(std::vector<Node> nodes, const std::vector<Cable>& cables);

    [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
    [[nodiscard]] const std::vector<Cable>& cables() const { return cables_; }
    /// Null if there is none.
    [[nodiscard]] const Cable* cable_at(PortId end) const;
    /// The rate that the cable's link trains to, unless a subnet manager restricts it.
    [[nodiscard]] link::Rates rate_of(const Cable& cable) const {
        return (nodes_[cable.a.node].rates & nodes_[cable.b.node].rates & cable.rates).best();
    }
    [[nodiscard]] std::optional<PortId> peer_of(PortId end) const {
        const Cable* cable = cable_at(end);
        return cable != nullptr ? std::optional{cable->other(end)} : std::nullopt;
    }
    /// Each of the node's ports that has a cable, with its peer.
    [[nodiscard]] std::vector<std::pair<PortId, PortId>> links_of(uint32_t node) const;
    /// The node's lowest port number that has a cable; 0 if none has.
    [[nodiscard]] unsigned first_cabled_port(uint32_t node) const;
    [[nodiscard]] bool is_ethernet(PortId end) const {
        return nodes_[end.node].link.is_ethernet(end.port);
    }
    [[nodiscard]] bool has_ethernet() const;
    /// Numbers all the nodes' ports from 0, but for switches' port 0.
    [[nodiscard]] size_t index_of(PortId end) const { return first_port_[end.node] + end.port - 1; }
    [[nodiscard]] size_t port_count() const { return cable_of_port_.size(); }
    /// Both ends of each cable.
    [[nodiscard]] std::vector<PortId> cabled_ports() const;

    uint32_t add_node(Node node);
    /// Adds a switch with a GUID from make_guid().
    uint32_t add_switch(const std::string& name, unsigned ports, link::Rates rates,
                        LinkLayer link = {});
    uint32_t add_router(const std::string& name, unsigned ports, link::Rates rates);
    /// Returns the index of the host's first HCA; its other HCAs follow.
    uint32_t add_host(const std::string& name, unsigned hcas, unsigned ports, link::Rates rates,
                      LinkLayer link = {});
    void add_cable(PortId a, PortId b, const link::Cable& properties);
    void change_cable(PortId end, const link::Cable& properties);
    void remove_cable(PortId end);
    void make_part_of(uint32_t node, uint32_t hca) { nodes_[node].physical_function = hca; }
    void place(uint32_t node, std::optional<uint32_t> far_rank, uint32_t shard) {
        nodes_[node].far_rank = far_rank;
        nodes_[node].shard = shard;
    }

    /// The default cable: 10 m of optical fibre between switches, and short copper otherwise.
    [[nodiscard]] link::Cable usual_cable(PortId a, PortId b) const;

    /// The hosts' names, each once, in the order of their first HCAs.
    [[nodiscard]] std::vector<std::string> hosts() const;
    /// The nodes that a name, description or GUID stands for: a host's HCAs, or else one node.
    /// "HOST/2" is the host's second HCA.
    [[nodiscard]] std::vector<uint32_t> find(std::string_view text) const;
    /// The node that has this GUID, or has a port that does.
    [[nodiscard]] std::optional<uint32_t> owner_of(Guid guid) const;
    /// The switch of that name, or the HCAs of that host. Empty if there is neither.
    [[nodiscard]] std::vector<uint32_t> named(const std::string& name) const;
    [[nodiscard]] bool has(std::string_view text) const { return !look_up(text).empty(); }
    /// As find(), but throws unless the text names a host or one of its HCAs.
    [[nodiscard]] std::vector<uint32_t> find_host(std::string_view text) const;
    /// Parses "NODE:PORT". Throws if NODE is a host with several HCAs, which is ambiguous.
    [[nodiscard]] PortId find_port(std::string_view text) const;
    /// Whether the text is NODE:PORT, and not a node alone, whose GUID or description may have
    /// colons.
    [[nodiscard]] bool names_a_port(std::string_view text) const;

    [[nodiscard]] NodeInfo info_of(uint32_t node) const;
    /// Names in the forms that find() and find_port() accept.
    [[nodiscard]] std::string name_of(uint32_t node) const;
    [[nodiscard]] std::string name_of(PortId end) const;

  private:
    static constexpr uint32_t no_cable = UINT32_MAX;

    [[nodiscard]] std::vector<uint32_t> look_up(std::string_view text) const;
    void check_room(size_t nodes, unsigned ports_of_each) const;
    void check_new_name(const std::string& name) const;
    void check_port(PortId end) const;
    void check_rates(const Cable& cable) const;

    std::vector<Node> nodes_;
    std::vector<Cable> cables_;
    std::vector<uint32_t> first_port_;    ///< by node: where its ports start in cable_of_port_
    std::vector<uint32_t> cable_of_port_; ///< indexes in cables_
    std::unordered_map<std::string, std::vector<uint32_t>> by_name_;
    std::unordered_map<Guid, uint32_t> by_guid_; ///< holds both node GUIDs and port GUIDs
    uint32_t switches_made_ = 0;
    uint32_t routers_made_ = 0;
    uint32_t hosts_made_ = 0;
};

/// Whether the text is safe as a host name, a file name and a command-line word.
bool is_plain_name(std::string_view text);

/// weft's own GUIDs. `kind` keeps switches, hosts and others apart, and the low byte is for ports.
Guid make_guid(unsigned kind, uint32_t number, unsigned adapter = 0);

/// In hexadecimal, with or without colons, and after any of "0x", "H-", "S-" and "R-".
std::optional<Guid> parse_guid(std::string_view text);
std::string to_string(Guid guid);
std::string to_string(Mac mac);

} // namespace weft::fabric
