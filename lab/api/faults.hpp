// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Operations on faults.
#pragma once

#include "api/route.hpp"

namespace weft::api {

enum class FaultState : uint8_t { waiting, active, over };

/// A hidden fault has "hidden" for its kind and its words, and is always active, with no hits.
struct FaultStatus {
    unsigned id = 0;
    std::string kind;
    std::string fault;
    FaultState state{};
    uint64_t hits = 0;
};

struct Faults {
    std::vector<FaultStatus> faults;
};

struct ScenarioEntry {
    std::string fault;
    Text place; ///< a prefix for its error messages, such as "FILE:LINE: "
};

struct AddFaults {
    static constexpr Route route{
        "POST", "faults",
        R"(Add a fault, such as "loss node1 rate=1%" or "random count=3", or all those of a scenario)"};
    using Reply = Faults;
    std::optional<Texts> fault; ///< as one string, or split into words
    std::optional<std::vector<ScenarioEntry>> scenario;
    std::optional<uint64_t> seed;
    bool hidden = false;
};

struct Mark {
    std::string place;
    Text fault; ///< the one that was there, if the answer is right
};

struct Marks {
    std::vector<Mark> marks;
    uint64_t still_hidden = 0;
};

struct AnswerDrill {
    static constexpr Route route{"POST", "faults/answer",
                                 "Say where hidden faults are; each that is found is cleared"};
    using Reply = Marks;
    Texts places;
};

struct GetFaults {
    static constexpr Route route{
        "GET", "faults", "The state of those faults, or of all, and how often each has hit"};
    using Reply = Faults;
    std::optional<std::vector<unsigned>> id;
};

struct ClearFaults {
    static constexpr Route route{"DELETE", "faults",
                                 "End those faults, or all, report them, and forget them"};
    using Reply = Faults;
    std::optional<std::vector<unsigned>> id;
};

} // namespace weft::api
