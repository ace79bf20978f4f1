// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Collects what a topology file says about a fabric, line by line, and checks that it agrees. Files
// state most facts several times, and may mention a node before they describe it.
#pragma once

#include "topology/formats/read.hpp"

#include <deque>
#include <map>

namespace weft::fabric {

struct Place {
    const std::string* file = nullptr;
    unsigned line = 0;

    [[nodiscard]] std::string text() const;
};

class Survey {
  public:
    struct StatedAddress {
        Guid guid{}; ///< zero where the file does not say, as is the LID
        Lid lid{};
        std::optional<uint8_t> lmc;
    };
    struct PortFacts {
        StatedAddress address;
        Place place; ///< where its LID was given
        std::optional<size_t> link;
    };
    struct Node {
        std::string id; ///< the file's name for it
        Place place;
        std::optional<wire::NodeType> type;
        std::optional<size_t> record; ///< its record's position in the file; none if only mentioned
        management::Identity identity;
        unsigned ports = 0; ///< 0 means up to the highest port that is mentioned
        std::map<unsigned, PortFacts> facts;
    };
    struct End {
        Node* node;
        unsigned port;
        friend bool operator==(End, End) = default;
    };
    struct LinkFacts {
        std::optional<link::Rates> seen;          ///< what the link was running at
        link::Rates enabled = link::Rates::all(); ///< what this end allows
        std::optional<link::Medium> medium;
        std::optional<uint32_t> centimetres;
        std::optional<link::Rates> could_be; ///< the best that both ends support
    };

    Place here; ///< the line that is being read
    bool lacks_node_guids = false;

    /// Makes the node at its first mention.
    Node& node(const std::string& id);
    /// Records a node's details. For a switch, merges its ports' earlier addresses into port 0.
    void describe(Node& node, wire::NodeType type, management::Identity identity, unsigned ports);
    /// Records an HCA port's address. For a switch, any port's address is recorded for port 0.
    void add_address(End end, StatedAddress address) const;
    void add_link(End a, End b, const LinkFacts& facts);
    void warn(const std::string& text);

    /// If it throws, `here` is left at the offending line.
    ParsedTopology finish(const ReadOptions& options);

  private:
    struct Link : LinkFacts {
        End a;
        End b;
        Place place;

        [[nodiscard]] link::Rates allowed() const;
    };

    void merge(Link& known, const LinkFacts& facts);
    [[nodiscard]] Topology::Node complete(Node& node);
    [[nodiscard]] std::vector<Topology::Node> complete_all(std::vector<Node*>& order,
                                                           const NameMap& names);
    void apply_names(std::vector<Topology::Node>& nodes, const NameMap& names);
    void check_lids(const Topology& topology, const std::vector<Node*>& order);

    std::deque<Node> nodes_;
    std::unordered_map<std::string, Node*> by_id_;
    size_t records_ = 0;
    std::vector<Link> links_;
    std::vector<std::string> warnings_;
};

} // namespace weft::fabric
