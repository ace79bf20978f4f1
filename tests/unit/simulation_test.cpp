// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A few seeds of tests/model, here under the sanitizers. "make simulate" runs many more.
#include "model/simulation.hpp"

#include <gtest/gtest.h>

namespace weft::sim {
namespace {

TEST(Simulation, FindsNothingWrongInItsFirstSeeds) {
    for (uint64_t seed = 1; seed <= 100; ++seed) {
        std::ostringstream story;
        ASSERT_EQ(simulate(seed, seed % 4 == 0 ? 2 : 1, story), std::nullopt)
            << "seed " << seed << ": " << story.str();
    }
}

} // namespace
} // namespace weft::sim
