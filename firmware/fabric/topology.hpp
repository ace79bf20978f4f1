// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A description of a fabric: its nodes and the cables between them.
#pragma once

#include "link/rate.hpp"
#include "management/node.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace weft::fabric {

struct Topology {
    struct Node {
        wire::NodeType type = wire::NodeType::channel_adapter;
        std::string name; ///< of the switch, or of the host that the HCA is in
        management::Identity identity;
        unsigned ports = 1;
        link::Rates rates;

        [[nodiscard]] bool is_switch() const { return type == wire::NodeType::switch_node; }
    };
    struct End {
        size_t node;
        unsigned port;
    };
    struct Cable {
        End a;
        End b;
    };

    std::vector<Node> nodes;
    std::vector<Cable> cables;

    /// The hosts' names, each once, in the order of their first HCAs.
    [[nodiscard]] std::vector<std::string> hosts() const;
    /// The indexes of a host's HCAs.
    [[nodiscard]] std::vector<size_t> adapters_of(std::string_view host) const;
    /// Finds a node by its name, description or GUID. Returns null if there is none.
    [[nodiscard]] const Node* find(std::string_view text) const;
};

/// Builds the topology that a generator such as "star:4" names. Throws std::invalid_argument.
Topology generate(std::string_view specification);

} // namespace weft::fabric
