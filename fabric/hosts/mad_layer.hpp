// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Does the job of the kernel's MAD layer for management programs on a node with no kernel: it
// shares one end port's QP0 and QP1 among their agents.
#pragma once

#include "management/agents.hpp"

#include <bitset>
#include <map>

namespace weft::hosts {

/// The requests that an agent serves. It gets the responses to its own requests in any case.
struct Registration {
    wire::MadClass mad_class{};
    uint8_t class_version = 0;
    uint32_t vendor = 0; ///< the OUI, in the vendor classes that have one
    std::bitset<128> methods;
    bool uses_rmpp = false; ///< if false, the agent gets raw RMPP segments
};

class Agent;

class MadLayer final : public management::Software {
  public:
    MadLayer(management::Node& node, unsigned port);
    MadLayer(const MadLayer&) = delete;
    MadLayer& operator=(const MadLayer&) = delete;
    ~MadLayer() override;

    /// Whether no agent serves any of these requests yet.
    [[nodiscard]] bool is_free(const Registration& wanted) const;

    /// The IsSM bit, by which managers find each other.
    [[nodiscard]] bool is_manager() const { return is_manager_; }
    void set_manager(bool is_manager);

    [[nodiscard]] bool wants(const wire::Mad& mad) const override {
        return agent_for(mad) != nullptr;
    }
    void receive(const wire::Mad& mad, const management::Peer& from) override;
    [[nodiscard]] uint32_t capabilities() const override { return is_manager_ ? wire::is_sm : 0U; }

  private:
    friend Agent;
    [[nodiscard]] Agent* agent_for(const wire::Mad& mad) const;

    management::Node& node_;
    unsigned port_;
    std::vector<Agent*> agents_;
    /// Linux numbers its agents below 2^24, so our numbers differ from a guest's on the same port.
    uint32_t last_agent_ = 0x7700'0000;
    bool is_manager_ = false;
};

/// Makes each end port's layer when it is first used.
class MadLayers {
  public:
    MadLayer& of(management::Node& node, unsigned port) {
        return layers_.try_emplace({&node, port}, node, port).first->second;
    }

  private:
    std::map<std::pair<const management::Node*, unsigned>, MadLayer> layers_;
};

} // namespace weft::hosts
