// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/decode.hpp"

#include "base/format.hpp"

namespace weft::telemetry {
namespace {

using namespace wire;

template <class Value> std::string decimal(Value value) {
    return std::to_string(static_cast<uint64_t>(value));
}

template <class Value> std::string hexadecimal(Value value) {
    return weft::format("{:#x}", static_cast<uint64_t>(value));
}

std::string gid_text(Gid gid) { return weft::format("{:016x}:{:016x}", gid.prefix, gid.id); }

DecodedHeader decode_one(const Lrh& lrh) {
    return {"LRH",
            {{"VL", decimal(lrh.get(Lrh::vl))},
             {"SL", decimal(lrh.get(Lrh::sl))},
             {"DLID", decimal(lrh.get(Lrh::dlid))},
             {"PktLen", decimal(lrh.get(Lrh::words))},
             {"SLID", decimal(lrh.get(Lrh::slid))}}};
}

DecodedHeader decode_one(const Grh& grh) {
    return {"GRH",
            {{"TClass", decimal(grh.get(Grh::traffic_class))},
             {"FlowLabel", hexadecimal(grh.get(Grh::flow_label))},
             {"HopLmt", decimal(grh.get(Grh::hop_limit))},
             {"SGID", gid_text(grh.sgid())},
             {"DGID", gid_text(grh.dgid())}}};
}

DecodedHeader decode_one(const Bth& bth) {
    return {"BTH",
            {{"OpCode", hexadecimal(bth.get(Bth::opcode))},
             {"SE", decimal(bth.get(Bth::solicited))},
             {"PadCnt", decimal(bth.get(Bth::pad))},
             {"P_Key", hexadecimal(bth.get(Bth::pkey))},
             {"FECN", decimal(bth.get(Bth::fecn))},
             {"BECN", decimal(bth.get(Bth::becn))},
             {"DestQP", decimal(bth.get(Bth::destination))},
             {"AckReq", decimal(bth.get(Bth::ack_request))},
             {"PSN", decimal(bth.get(Bth::psn))}}};
}

DecodedHeader decode_one(const Deth& deth) {
    return {
        "DETH",
        {{"Q_Key", hexadecimal(deth.get(Deth::qkey))}, {"SrcQP", decimal(deth.get(Deth::source))}}};
}

DecodedHeader decode_one(const Feth& feth) {
    return {"FETH",
            {{"SEL", decimal(feth.get(Feth::selectivity))},
             {"PLT", decimal(feth.get(Feth::placement))}}};
}

DecodedHeader decode_one(const Reth& reth) {
    return {"RETH",
            {{"VA", hexadecimal(reth.get(Reth::address))},
             {"R_Key", hexadecimal(reth.get(Reth::key))},
             {"DMALen", decimal(reth.get(Reth::length))}}};
}

DecodedHeader decode_one(const AtomicEth& atomic) {
    return {"AtomicETH",
            {{"VA", hexadecimal(atomic.get(AtomicEth::address))},
             {"R_Key", hexadecimal(atomic.get(AtomicEth::key))},
             {"SwapDt", hexadecimal(atomic.get(AtomicEth::swap_add))},
             {"CmpDt", hexadecimal(atomic.get(AtomicEth::compare))}}};
}

DecodedHeader decode_one(const Aeth& aeth) {
    constexpr std::array kinds{"ACK", "RNR NAK", "reserved", "NAK"};
    return {"AETH",
            {{"Syndrome",
              weft::format("{} {}", kinds[raw(aeth.get(Aeth::kind))], aeth.get(Aeth::code))},
             {"MSN", decimal(aeth.get(Aeth::msn))}}};
}

} // namespace

std::vector<DecodedHeader> decode(const Headers& headers) {
    const Traits has = headers.traits();
    const std::string immediate = hexadecimal(headers.immediate.get(Immediate::data));
    const auto all = std::to_array<std::pair<bool, DecodedHeader>>({
        {true, decode_one(headers.lrh)},
        {headers.has_grh(), decode_one(headers.grh)},
        {true, decode_one(headers.bth)},
        {has(has_deth), decode_one(headers.deth)},
        {has(has_xrceth), {"XRCETH", {{"XRCSRQ", decimal(headers.xrceth.get(XrcEth::srqn))}}}},
        {has(has_feth), decode_one(headers.feth)},
        {has(has_reth), decode_one(headers.reth)},
        {has(has_atomic_eth), decode_one(headers.atomic)},
        {has(has_aeth), decode_one(headers.aeth)},
        {has(has_atomic_ack_eth),
         {"AtomicAckETH",
          {{"OrigRemDt", hexadecimal(headers.atomic_ack.get(AtomicAckEth::original))}}}},
        {has(has_immediate), {"ImmDt", {{"ImmDt", immediate}}}},
        {has(has_ieth), {"IETH", {{"R_Key", immediate}}}},
    });
    std::vector<DecodedHeader> present;
    for (const auto& [is_present, header] : all) {
        if (is_present) {
            present.push_back(header);
        }
    }
    return present;
}

std::string name_of(Opcode opcode) {
    constexpr std::array services{"RC", "UC", "", "UD", "", "XRC"};
    constexpr std::array operations{"SEND First",
                                    "SEND Middle",
                                    "SEND Last",
                                    "SEND Last with Immediate",
                                    "SEND Only",
                                    "SEND Only with Immediate",
                                    "RDMA WRITE First",
                                    "RDMA WRITE Middle",
                                    "RDMA WRITE Last",
                                    "RDMA WRITE Last with Immediate",
                                    "RDMA WRITE Only",
                                    "RDMA WRITE Only with Immediate",
                                    "RDMA READ Request",
                                    "RDMA READ Response First",
                                    "RDMA READ Response Middle",
                                    "RDMA READ Response Last",
                                    "RDMA READ Response Only",
                                    "Acknowledge",
                                    "ATOMIC Acknowledge",
                                    "CmpSwap",
                                    "FetchAdd",
                                    "",
                                    "SEND Last with Invalidate",
                                    "SEND Only with Invalidate",
                                    "",
                                    "",
                                    "",
                                    "",
                                    "FLUSH",
                                    "ATOMIC WRITE"};
    return traits_of(opcode).defined() ? weft::format("{} {}", services[raw(service_of(opcode))],
                                                      operations[raw(operation_of(opcode))])
                                       : hexadecimal(opcode);
}

} // namespace weft::telemetry
