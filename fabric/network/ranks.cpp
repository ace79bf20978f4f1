// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/ranks.hpp"

#include <stdexcept>

namespace weft::fabric {
namespace {

/// The last byte of a shared value.
enum Outcome : char { succeeded = 's', refused = 'r', failed = 'f' };

std::string open_outcome(std::string value) {
    const char outcome = value.back();
    value.pop_back();
    if (outcome == refused) {
        throw std::invalid_argument(value);
    }
    if (outcome != succeeded) {
        throw std::runtime_error(outcome == failed ? value : "the ranks are out of step");
    }
    return value;
}

} // namespace

std::string Ranks::broadcast(const std::function<std::string()>& work) {
    std::string value;
    try {
        value = work() + char{succeeded};
    } catch (const std::invalid_argument& mistake) {
        value = mistake.what() + std::string{refused};
    } catch (const std::exception& error) {
        value = error.what() + std::string{failed};
    }
    for (uint32_t rank = 0; rank < count; ++rank) {
        if (rank != own) {
            send(rank, value);
        }
    }
    return value;
}

std::string Ranks::share(uint32_t rank, const std::function<std::string()>& work) {
    return open_outcome(rank == own ? broadcast(work) : take(rank));
}

std::vector<std::string> Ranks::gather(const std::function<std::string()>& work) {
    std::vector<std::string> values(count);
    values[own] = broadcast(work);
    for (uint32_t rank = 0; rank < count; ++rank) {
        if (rank != own) {
            values[rank] = take(rank);
        }
    }
    for (std::string& value : values) {
        value = open_outcome(std::move(value));
    }
    return values;
}

} // namespace weft::fabric
