// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults/vocabulary.hpp"

#include "base/refusal.hpp"
#include "link/counter_names.hpp"

namespace weft::faults {
namespace {

using wire::Operation;

template <class Value> using Name = std::pair<std::string_view, Value>;

template <class Table> std::string list_names(const Table& table) {
    std::string names;
    for (const auto& [name, value] : table) {
        names += std::format("{}{}", names.empty() ? "" : ", ", name);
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

constexpr auto transport_counters = std::to_array<Name<weft_counter>>({
    {"rx_write_requests", WEFT_COUNTER_WRITE_REQUESTS},
    {"rx_read_requests", WEFT_COUNTER_READ_REQUESTS},
    {"rx_atomic_requests", WEFT_COUNTER_ATOMIC_REQUESTS},
    {"duplicate_request", WEFT_COUNTER_DUPLICATE_REQUESTS},
    {"out_of_sequence", WEFT_COUNTER_OUT_OF_SEQUENCE},
    {"out_of_buffer", WEFT_COUNTER_OUT_OF_BUFFER},
    {"packet_seq_err", WEFT_COUNTER_SEQUENCE_NAKS},
    {"implied_nak_seq_err", WEFT_COUNTER_IMPLIED_NAKS},
    {"rnr_nak_retry_err", WEFT_COUNTER_RNR_NAKS},
    {"local_ack_timeout_err", WEFT_COUNTER_ACK_TIMEOUTS},
    {"req_errors", WEFT_COUNTER_REQUESTER_ERRORS},
    {"resp_errors", WEFT_COUNTER_RESPONDER_ERRORS},
    {"rx_undeliverable", WEFT_COUNTER_UNDELIVERABLE},
    {"rx_fecn", WEFT_COUNTER_FECNS},
    {"rx_becn", WEFT_COUNTER_BECNS},
    {"rx_early", WEFT_COUNTER_EARLY_PACKETS},
    {"rx_icrc_encapsulated", WEFT_COUNTER_BAD_ICRCS},
});
static_assert(transport_counters.size() == WEFT_COUNTERS);

constexpr auto device_counters = std::to_array<Name<weft_device_counter>>({
    {"ram_read_bytes", WEFT_COUNTER_RAM_READ_BYTES},
    {"ram_write_bytes", WEFT_COUNTER_RAM_WRITE_BYTES},
    {"peer_read_bytes", WEFT_COUNTER_PEER_READ_BYTES},
    {"peer_write_bytes", WEFT_COUNTER_PEER_WRITE_BYTES},
    {"dm_read_bytes", WEFT_COUNTER_OWN_READ_BYTES},
    {"dm_write_bytes", WEFT_COUNTER_OWN_WRITE_BYTES},
    {"page_faults", WEFT_COUNTER_PAGE_FAULTS},
    {"failed_page_faults", WEFT_COUNTER_FAILED_PAGE_FAULTS},
    {"page_invalidations", WEFT_COUNTER_INVALIDATIONS},
});
static_assert(device_counters.size() == WEFT_DEVICE_COUNTERS);

std::optional<uint64_t> whole_number(std::string_view text) {
    return text.starts_with("0x") ? fabric::parse_number<uint64_t>(text.substr(2), 16)
                                  : fabric::parse_number<uint64_t>(text);
}

} // namespace

uint64_t parse_whole(std::string_view text, std::string_view what, uint64_t least, uint64_t most) {
    const std::optional<uint64_t> number = whole_number(text);
    if (!number || *number < least || *number > most) {
        refuse("{} is a whole number from {} to {}, not {}", what, least, most,
               fabric::quote(text));
    }
    return *number;
}

std::bitset<256> parse_opcodes(std::string_view text) {
    const auto* family = std::ranges::find_if(
        families, [=](const auto& each) { return fabric::same_letters(each.first, text); });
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
               list_names(families), fabric::quote(text));
    }
    return opcodes;
}

weft_wc_status parse_status(std::string_view text) {
    for (const auto& [name, status] : statuses) {
        if (fabric::same_letters(name, text) ||
            fabric::same_letters(std::format("IBV_WC_{}", name), text) ||
            whole_number(text) == status) {
            return status;
        }
    }
    refuse("a status is one of {}; not {}", list_names(statuses), fabric::quote(text));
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
    take_from(link::counter_names);
    take_from(transport_counters);
    take_from(device_counters);
    return values;
}

} // namespace weft::faults
