// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults/vocabulary.hpp"

#include "base/refusal.hpp"
#include "telemetry/counter_names.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <cstring>
#include <magic_enum/magic_enum.hpp>
#include <ranges>

namespace weft::faults {
namespace {

using wire::Operation;

template <class Value> using Name = std::pair<std::string_view, Value>;

template <class Table> std::string list_names(const Table& table) {
    std::string names;
    for (const auto& [name, value] : table) {
        names += weft::format("{}{}", names.empty() ? "" : ", ", name);
    }
    return names;
}

using Family = bool (*)(wire::Traits, Operation);

constexpr auto families = std::to_array<Name<Family>>({
    {"send", [](wire::Traits has, Operation) { return has(wire::is_send); }},
    {"write", [](wire::Traits has, Operation) { return has(wire::is_write); }},
    {"read", [](wire::Traits, Operation is) { return is == Operation::read_request; }},
    {"read-response",
     [](wire::Traits, Operation is) {
         return is >= Operation::read_response_first && is <= Operation::read_response_only;
     }},
    {"atomic", [](wire::Traits has, Operation) { return has(wire::has_atomic_eth); }},
    {"atomic-ack", [](wire::Traits has, Operation) { return has(wire::has_atomic_ack_eth); }},
    {"ack", [](wire::Traits, Operation is) { return is == Operation::acknowledge; }},
});

constexpr auto statuses = std::to_array<Name<weft_wc_status>>({
    {"LOC_LEN_ERR", WEFT_WC_LOCAL_LENGTH},
    {"LOC_QP_OP_ERR", WEFT_WC_LOCAL_QP_OPERATION},
    {"LOC_PROT_ERR", WEFT_WC_LOCAL_PROTECTION},
    {"WR_FLUSH_ERR", WEFT_WC_FLUSHED},
    {"MW_BIND_ERR", WEFT_WC_BIND},
    {"BAD_RESP_ERR", WEFT_WC_BAD_RESPONSE},
    {"LOC_ACCESS_ERR", WEFT_WC_LOCAL_ACCESS},
    {"REM_INV_REQ_ERR", WEFT_WC_REMOTE_INVALID_REQUEST},
    {"REM_ACCESS_ERR", WEFT_WC_REMOTE_ACCESS},
    {"REM_OP_ERR", WEFT_WC_REMOTE_OPERATION},
    {"RETRY_EXC_ERR", WEFT_WC_RETRY_EXCEEDED},
    {"RNR_RETRY_EXC_ERR", WEFT_WC_RNR_RETRY_EXCEEDED},
    {"FATAL_ERR", WEFT_WC_FATAL},
    {"GENERAL_ERR", WEFT_WC_GENERAL},
});

} // namespace

std::bitset<256> parse_opcodes(std::string_view text) {
    const auto* family = std::ranges::find_if(
        families, [=](const auto& each) { return same_letters(each.first, text); });
    std::bitset<256> opcodes;
    for (unsigned number = 0; number < opcodes.size(); ++number) {
        const auto code = static_cast<wire::Opcode>(number);
        opcodes[number] = wire::traits_of(code).defined() &&
                          (family == families.end()
                               ? whole_number(text) == number
                               : family->second(wire::traits_of(code), wire::operation_of(code)));
    }
    if (opcodes.none()) {
        refuse("an opcode is one of {}, or the number of one that exists; not {}",
               list_names(families), quote(text));
    }
    return opcodes;
}

weft_wc_status parse_status(std::string_view text) {
    for (const auto& [name, status] : statuses) {
        if (same_letters(name, text) || same_letters(weft::format("IBV_WC_{}", name), text) ||
            whole_number(text) == status) {
            return status;
        }
    }
    refuse("a status is one of {}; not {}", list_names(statuses), quote(text));
}

weft_verb parse_verb(std::string_view text) {
    constexpr std::string_view prefix = "WEFT_VERB_";
    std::vector<std::pair<std::string, weft_verb>> verbs;
    for (const auto& [verb, constant] : magic_enum::enum_entries<weft_verb>()) {
        if (constant.starts_with(prefix)) {
            verbs.emplace_back(boost::to_lower_copy(std::string{constant.substr(prefix.size())}),
                               verb);
        }
    }
    for (const auto& [name, verb] : verbs) {
        if (same_letters(name, text) || same_letters(weft::format("ibv_{}", name), text)) {
            return verb;
        }
    }
    refuse("a verb is one of {}; not {}", list_names(verbs), quote(text));
}

int parse_errno(std::string_view text) {
    for (int error = 1; error <= WEFT_MAX_ERRNO; ++error) {
        const char* name = strerrorname_np(error);
        if (parse_number<int>(text) == error || (name != nullptr && same_letters(name, text))) {
            return error;
        }
    }
    refuse("an errno is a name such as ENOMEM or EINVAL, or a number from 1; not {}", quote(text));
}

std::vector<CounterValue> take_counters(fabric::Options& options) {
    std::vector<CounterValue> values;
    const auto take_from = [&](const auto& table) {
        for (const auto& [name, counter] : table) {
            if (const auto text = options.take(name)) {
                values.push_back({counter, parse_whole(*text, name, 0, UINT64_MAX)});
            }
        }
    };
    take_from(telemetry::port_counters | std::views::transform([](const auto& each) {
                  return std::pair{each.name, each.counter};
              }));
    take_from(telemetry::transport_counters);
    take_from(telemetry::device_counters);
    return values;
}

} // namespace weft::faults
