// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The faults injected into a fabric, by number. Call every method between turns, in lockstep.
#pragma once

#include "faults/injection.hpp"

namespace weft::faults {

class Faults {
  public:
    struct Status {
        Injection::State state{};
        uint64_t hits = 0;
        link::Time time_left{};
    };

    explicit Faults(fabric::Fabric& fabric) : site_{fabric} {}
    /// `changed` is called between turns, when a fault has become active or has ended.
    Faults(fabric::Fabric& fabric, std::function<void(const Injection&, Injection::State)> changed);

    /// Adds faults, whose times count from now, and returns their numbers. Over most_faults, it
    /// throws and adds none. The same `seed` makes the same choices among the same packets.
    std::vector<unsigned> add(std::vector<Fault> faults, std::optional<uint64_t> seed = {});

    /// Throws std::invalid_argument if no fault has that number.
    [[nodiscard]] const Injection& find(unsigned number) const;
    [[nodiscard]] const std::map<unsigned, Injection>& all() const { return injections_; }
    [[nodiscard]] std::vector<unsigned> numbers() const;
    /// Throws as find() does.
    [[nodiscard]] std::vector<Status> status_of(const std::vector<unsigned>& numbers) const;
    /// Ends the faults and removes them from the list.
    void clear(const std::vector<unsigned>& numbers);

    /// Throws std::invalid_argument if a fault that is not over needs the cable.
    void check_unused(const fabric::Topology::Cable& cable) const;
    [[nodiscard]] bool has_cut_power(uint32_t node) const; ///< right only on the node's rank
    /// Throws std::invalid_argument if a fault has cut the node's power.
    void check_may_have_power(uint32_t node) const;

  private:
    Injection::Site site_;
    std::map<unsigned, Injection> injections_;
    unsigned last_number_ = 0;
    fabric::Subscription changes_;
};

} // namespace weft::faults
