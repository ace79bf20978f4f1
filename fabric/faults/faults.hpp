// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The faults injected into a fabric, by number. Call every method between scheduler turns.
#pragma once

#include "faults/injection.hpp"

namespace weft::faults {

class Faults {
  public:
    explicit Faults(fabric::Fabric& fabric) : Faults(fabric, [](const Injection&) {}) {}
    Faults(fabric::Fabric& fabric, std::function<void(const Injection&)> changed)
        : site_{fabric, std::move(changed)} {}

    /// Adds faults, whose times count from now, and returns their numbers. Over most_faults, it
    /// throws and adds none. The same `seed` makes the same choices among the same packets.
    std::vector<unsigned> add(const std::vector<Fault>& faults, std::optional<uint64_t> seed = {});

    /// Throws std::invalid_argument if no fault has that number.
    [[nodiscard]] const Injection& find(unsigned number) const;
    [[nodiscard]] const std::map<unsigned, Injection>& all() const { return injections_; }
    /// Ends the fault and removes it from the list.
    void clear(unsigned number);

    /// Throws std::invalid_argument if a fault that is not over needs the cable.
    void check_unused(const fabric::Topology::Cable& cable) const;
    /// Throws std::invalid_argument if a fault has cut the node's power.
    void check_may_have_power(uint32_t node) const;

  private:
    Injection::Site site_;
    std::map<unsigned, Injection> injections_;
    unsigned last_number_ = 0;
};

} // namespace weft::faults
