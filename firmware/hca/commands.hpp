// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The commands with which a driver makes, changes and destroys things.
#pragma once

#include "hca/resources.hpp"

namespace weft::hca {

/// Executes a copy of a command queue entry, and leaves the results in its body.
weft_cmd_status execute(Resources& resources, weft_cmd& command);

/// One command's object number and its body, which is also its result.
template <class Body> struct Command {
    Resources& resources;
    uint32_t object;
    Body& body;
};
struct NoBody {};

// device_commands.cpp
weft_cmd_status query_device(Command<weft_device_info> command);
weft_cmd_status set_description(Command<weft_description> command);
weft_cmd_status query_counters(Command<weft_counters> command);
weft_cmd_status query_clock(Command<weft_clock> command);
weft_cmd_status query_vf(Command<weft_vf> command);
weft_cmd_status modify_vf(Command<weft_vf> command);
weft_cmd_status query_port(Command<weft_port_info> command);
weft_cmd_status modify_port(Command<weft_modify_port> command);
weft_cmd_status query_pkey(Command<weft_table_entry> command);
weft_cmd_status query_gid(Command<weft_table_entry> command);
weft_cmd_status set_gid(Command<weft_set_gid> command);
weft_cmd_status query_ethernet(Command<weft_ethernet_info> command);
weft_cmd_status process_mad(Command<weft_mad> command);

// object_commands.cpp
weft_cmd_status create_context(Command<NoBody> command);
weft_cmd_status destroy_context(Command<NoBody> command);
weft_cmd_status create_eq(Command<weft_create_eq> command);
weft_cmd_status create_key(Command<weft_create_key> command);
weft_cmd_status destroy_key(Command<NoBody> command);
weft_cmd_status invalidate_pages(Command<NoBody> command);
weft_cmd_status create_cq(Command<weft_create_cq> command);
weft_cmd_status destroy_cq(Command<NoBody> command);
weft_cmd_status moderate_cq(Command<weft_moderate_cq> command);
weft_cmd_status resize_cq(Command<weft_create_cq> command);
weft_cmd_status create_srq(Command<weft_create_srq> command);
weft_cmd_status destroy_srq(Command<NoBody> command);
weft_cmd_status arm_srq(Command<weft_srq_limit> command);
weft_cmd_status query_srq(Command<weft_srq_limit> command);
weft_cmd_status resize_srq(Command<weft_create_srq> command);
weft_cmd_status create_qp(Command<weft_create_qp> command);
weft_cmd_status destroy_qp(Command<NoBody> command);
weft_cmd_status modify_qp(Command<weft_qp_attr> command);
weft_cmd_status query_qp(Command<weft_qp_attr> command);
weft_cmd_status query_fault(Command<weft_page_fault> command);
weft_cmd_status resolve_fault(Command<weft_page_fault> command);
weft_cmd_status write_in_order(Command<NoBody> command);
weft_cmd_status create_counter_set(Command<NoBody> command);
weft_cmd_status destroy_counter_set(Command<NoBody> command);
weft_cmd_status query_counter_set(Command<weft_counters> command);
weft_cmd_status bind_counter_set(Command<weft_bind_counter_set> command);
weft_cmd_status attach_multicast(Command<weft_multicast> command);
weft_cmd_status detach_multicast(Command<weft_multicast> command);

} // namespace weft::hca
