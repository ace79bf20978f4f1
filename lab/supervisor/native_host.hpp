// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One native host: its first process, weft-host, which has the namespaces and runs the agent.
#pragma once

#include "supervisor/machine.hpp"

namespace weft::lab {

class NativeHost final : public Machine {
  public:
    NativeHost(Supervisor& lab, const fabric::Host& own) : Machine(lab, own, "host") {}

    [[nodiscard]] std::string kernel_release() const override;
    /// There is no root port to count an error that is corrected.
    void raise_pcie_error(uint32_t adapter, bool is_fatal) override;

  private:
    Task<> live() override;
    void move_hca(uint32_t adapter, bool is_out) override;
};

} // namespace weft::lab
