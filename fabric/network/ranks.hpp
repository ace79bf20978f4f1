// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The processes among which a fabric is split, as one of them sees the others.
//
// Each rank has all of the topology, and runs its own nodes. Whatever concerns the whole fabric
// runs on every rank in *lockstep*: the same code, with the same data, in the same order. Such code
// must learn of nodes only through lockstep.hpp, so that it takes the same branches everywhere.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace weft::fabric {

class Ranks {
  public:
    Ranks(uint32_t own_rank, uint32_t all_ranks) : own(own_rank), count(all_ranks) {}
    virtual ~Ranks() = default;

    /// The other rank gives it to Shards::hear() as soon as it can, and before any later value.
    virtual void send_mail(uint32_t rank, std::span<const std::byte> mail) = 0;

    // From each rank to each other, there is a queue of values.
    virtual void send(uint32_t rank, std::string_view value) = 0;
    [[nodiscard]] virtual bool has_value(uint32_t rank) const = 0;
    /// Waits for it. Throws if the rank has gone.
    virtual std::string take(uint32_t rank) = 0;

    /// Runs `work` on one rank. All return its result, or throw its error.
    std::string share(uint32_t rank, const std::function<std::string()>& work);
    /// Runs `work` on every rank. All return every result, or throw the first rank's error.
    std::vector<std::string> gather(const std::function<std::string()>& work);

    const uint32_t own;
    const uint32_t count;

  private:
    std::string broadcast(const std::function<std::string()>& work);
};

} // namespace weft::fabric
