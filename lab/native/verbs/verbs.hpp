// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The verbs that a context passes requests to. Each throws what Linux would fail with.
#pragma once

#include "native/verbs/context.hpp"

namespace weft::native {

/// The fabric serves them all alike.
constexpr uint32_t completion_vectors = 8;

// device_verbs.cpp
void get_context(Context& context, const Request& request);
void query_context(Context& context, const Request& request);
void alloc_async_file(Context& context, const Request& request);
void query_device(Context& context, const Request& request);
void query_port(Context& context, const Request& request);
void query_gid_entry(Context& context, const Request& request);
void query_gid_table(Context& context, const Request& request);

// memory_verbs.cpp
/// A piece of the HCA's own memory.
struct DeviceMemory : Resource {
    DeviceMemory(Context& context, uint64_t size, uint64_t alignment);
    ~DeviceMemory() override;

    Card& card;
    uint64_t length;
    Arena::Block block;
    uint64_t address = 0; ///< in the HCA
};

void alloc_pd(Context& context, const Request& request);
void open_xrcd(Context& context, const Request& request);
void reg_mr(Context& context, const Request& request);
void rereg_mr(Context& context, const Request& request);
void query_mr(Context& context, const Request& request);
void advise_mr(Context& context, const Request& request);
void alloc_mw(Context& context, const Request& request);
void alloc_dm(Context& context, const Request& request);
void query_dm(Context& context, const Request& request);
void reg_dm_mr(Context& context, const Request& request);

// queue_verbs.cpp
std::unique_ptr<Ring> make_receive_ring(const Context& context, Call& call,
                                        const weft_user_ring& given, uint32_t depth, uint32_t sges);
uint32_t receive_sges(const Ring& ring);
void create_comp_channel(Context& context, const Request& request);
void create_cq(Context& context, const Request& request);
void resize_cq(Context& context, const Request& request);
void modify_cq(Context& context, const Request& request);
void create_srq(Context& context, const Request& request);
void modify_srq(Context& context, const Request& request);
void query_srq(Context& context, const Request& request);

// qp_verbs.cpp
/// From enum ibv_qp_type.
weft_qp_type qp_type_of(uint64_t type);
void create_qp(Context& context, const Request& request);
void open_qp(Context& context, const Request& request);
void attach_mcast(Context& context, const Request& request);
void detach_mcast(Context& context, const Request& request);

// address_verbs.cpp
ib_uverbs_ah_attr ah_attr_of(const weft_address& address);
void create_ah(Context& context, const Request& request);
void modify_qp(Context& context, const Request& request);
void query_qp(Context& context, const Request& request);

} // namespace weft::native
