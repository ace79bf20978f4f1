// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Commands that make, change and destroy contexts, keys and queues.
#include "hca/commands.hpp"

namespace weft::hca {
namespace {

constexpr unsigned log_cqe_size = std::countr_zero(sizeof(weft_cqe));
constexpr unsigned log_eqe_size = std::countr_zero(sizeof(weft_eqe));

bool is_cq_ring(const weft_ring& ring) {
    return Ring::is_valid(ring, limits::log_completion_queue_depth, log_cqe_size, log_cqe_size);
}

bool is_work_ring(const weft_ring& ring, unsigned min_log_stride) {
    return Ring::is_valid(ring, limits::log_work_queue_depth, min_log_stride, WEFT_MAX_LOG_STRIDE);
}

template <class T, uint32_t Limit>
weft_cmd_status destroy(Table<T, Limit>& table, uint32_t number) {
    const T* object = table.find(number);
    if (object == nullptr) {
        return WEFT_CMD_BAD_OBJECT;
    }
    if (object->users != 0) {
        return WEFT_CMD_IN_USE;
    }
    table.erase(number);
    return WEFT_CMD_OK;
}

template <class T, uint32_t Limit, class Function>
weft_cmd_status with(const Table<T, Limit>& table, uint32_t number, Function function) {
    T* object = table.find(number);
    return object == nullptr ? WEFT_CMD_BAD_OBJECT : function(*object);
}

bool may_have_number(uint8_t type, uint32_t number, const Adapter& node) {
    if (type > WEFT_QP_GSI && type != WEFT_QP_FRAMES) {
        return number >= WEFT_FIRST_QPN;
    }
    const unsigned port = (number / 2) + 1;
    if (!node.has_port(port) || (type == WEFT_QP_SMI && !node.has_smi(port))) {
        return false;
    }
    const weft_qp_type first = node.port(port).is_ethernet() ? WEFT_QP_FRAMES : WEFT_QP_SMI;
    return type == (number % 2 == 0 ? first : WEFT_QP_GSI);
}

bool is_valid(const weft_create_qp& request, uint32_t number, const Adapter& node) {
    return request.type <= WEFT_QP_FRAMES && (request.flags & ~WEFT_QP_ALL_FLAGS) == 0 &&
           may_have_number(request.type, number, node) &&
           (!has_send_queue(request) ||
            is_work_ring(request.send_ring, WEFT_MIN_LOG_SEND_STRIDE)) &&
           (!has_recv_queue(request) || is_work_ring(request.recv_ring, WEFT_MIN_LOG_RECV_STRIDE));
}

std::optional<QueuePair::Links> find_links(const Resources& resources,
                                           const weft_create_qp& request) {
    bool found = true;
    const auto find = [&found](bool needed, const auto& table, uint32_t number) {
        auto* object = needed ? table.find(number) : nullptr;
        found &= !needed || object != nullptr;
        return object;
    };
    const QueuePair::Links links{
        .context = find(has_send_queue(request), resources.doorbells.contexts, request.context),
        .send_cq = find(has_send_queue(request), resources.cqs, request.send_cq),
        .recv_cq = find(has_recv_cq(request), resources.cqs, request.recv_cq),
        .srq = find(has_recv_cq(request) && !has_recv_queue(request), resources.srqs, request.srq),
    };
    return found ? std::optional{links} : std::nullopt;
}

} // namespace

weft_cmd_status create_context(Command<NoBody> command) {
    auto& [resources, number, body] = command;
    if (!resources.doorbells.contexts.is_free(number) ||
        number >= resources.host.doorbell_pages.size()) {
        return WEFT_CMD_BAD_OBJECT;
    }
    resources.doorbells.contexts.emplace(number, resources.host.doorbell_pages[number]);
    resources.host.doorbell_pages[number].failing_verbs = resources.node.failing_verbs();
    return WEFT_CMD_OK;
}

weft_cmd_status destroy_context(Command<NoBody> command) {
    return destroy(command.resources.doorbells.contexts, command.object);
}

weft_cmd_status create_eq(Command<weft_create_eq> command) {
    auto& [resources, number, request] = command;
    if (!resources.eqs.is_free(number)) {
        return WEFT_CMD_BAD_OBJECT;
    }
    if (!Ring::is_valid(request.ring, limits::log_completion_queue_depth, log_eqe_size,
                        log_eqe_size)) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    resources.eqs.emplace(number, resources.scheduler, Ring{resources.host.memory, request.ring},
                          [&host = resources.host, vector = number] { host.interrupt(vector); });
    return WEFT_CMD_OK;
}

weft_cmd_status create_key(Command<weft_create_key> command) {
    return command.resources.keys.create(Key{command.object}, command.body);
}

weft_cmd_status destroy_key(Command<NoBody> command) {
    return command.resources.keys.destroy(Key{command.object});
}

/// Each region and window caches one translation. Advancing the epoch invalidates them all.
weft_cmd_status invalidate_pages(Command<NoBody> command) {
    command.resources.host.memory.invalidate();
    ++command.resources.keys.record.counters[WEFT_COUNTER_INVALIDATIONS];
    return WEFT_CMD_OK;
}

weft_cmd_status create_cq(Command<weft_create_cq> command) {
    auto& [resources, number, request] = command;
    Context* context = resources.doorbells.contexts.find(request.context);
    EventQueue* completions = resources.eqs.find(request.eq);
    EventQueue* errors = resources.eqs.find(0);
    if (!resources.cqs.is_free(number) || context == nullptr || completions == nullptr ||
        errors == nullptr) {
        return WEFT_CMD_BAD_OBJECT;
    }
    if (!is_cq_ring(request.ring)) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    request.bell =
        resources.cqs
            .emplace(number, resources.scheduler, number, Ring{resources.host.memory, request.ring},
                     *context, CompletionQueue::Events{*completions, *errors})
            .bell();
    return WEFT_CMD_OK;
}

weft_cmd_status destroy_cq(Command<NoBody> command) {
    return destroy(command.resources.cqs, command.object);
}

weft_cmd_status moderate_cq(Command<weft_moderate_cq> command) {
    return with(command.resources.cqs, command.object, [&](CompletionQueue& cq) {
        cq.moderate(command.body);
        return WEFT_CMD_OK;
    });
}

weft_cmd_status resize_cq(Command<weft_create_cq> command) {
    return with(command.resources.cqs, command.object, [&](CompletionQueue& cq) {
        const weft_ring& ring = command.body.ring;
        return is_cq_ring(ring) && cq.resize({command.resources.host.memory, ring})
                   ? WEFT_CMD_OK
                   : WEFT_CMD_BAD_PARAMETER;
    });
}

weft_cmd_status create_srq(Command<weft_create_srq> command) {
    auto& [resources, number, request] = command;
    const bool xrc = request.flags == WEFT_SRQ_XRC;
    EventQueue* events = resources.eqs.find(0);
    CompletionQueue* cq = xrc ? resources.cqs.find(request.cq) : nullptr;
    if (!resources.srqs.is_free(number) || events == nullptr || (xrc && cq == nullptr)) {
        return WEFT_CMD_BAD_OBJECT;
    }
    if ((request.flags != 0 && !xrc) || !is_work_ring(request.ring, WEFT_MIN_LOG_RECV_STRIDE)) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    SharedReceiveQueue& srq = resources.srqs.emplace(
        number, number, ReceiveQueue{{resources.host.memory, request.ring}, request.pd}, *events);
    srq.xrc_cq = Use{cq};
    srq.xrcd = request.xrcd;
    return WEFT_CMD_OK;
}

weft_cmd_status destroy_srq(Command<NoBody> command) {
    return destroy(command.resources.srqs, command.object);
}

weft_cmd_status arm_srq(Command<weft_srq_limit> command) {
    return with(command.resources.srqs, command.object, [&](SharedReceiveQueue& srq) {
        if (command.body.limit > srq.queue.depth()) {
            return WEFT_CMD_BAD_PARAMETER;
        }
        srq.limit = command.body.limit;
        return WEFT_CMD_OK;
    });
}

weft_cmd_status query_srq(Command<weft_srq_limit> command) {
    return with(command.resources.srqs, command.object, [&](const SharedReceiveQueue& srq) {
        command.body.limit = srq.limit;
        return WEFT_CMD_OK;
    });
}

weft_cmd_status resize_srq(Command<weft_create_srq> command) {
    return with(command.resources.srqs, command.object, [&](SharedReceiveQueue& srq) {
        if (!is_work_ring(command.body.ring, WEFT_MIN_LOG_RECV_STRIDE)) {
            return WEFT_CMD_BAD_PARAMETER;
        }
        srq.queue.move_to({command.resources.host.memory, command.body.ring});
        return WEFT_CMD_OK;
    });
}

weft_cmd_status create_qp(Command<weft_create_qp> command) {
    auto& [resources, number, request] = command;
    if (!is_valid(request, number, resources.node)) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    const auto links = find_links(resources, request);
    if (!resources.qps.is_free(number) || resources.node.find_qp(number) != nullptr || !links) {
        return WEFT_CMD_BAD_OBJECT;
    }
    request.bell = resources.qps.emplace(number, resources, number, request, *links).bell();
    return WEFT_CMD_OK;
}

weft_cmd_status destroy_qp(Command<NoBody> command) {
    return destroy(command.resources.qps, command.object);
}

weft_cmd_status modify_qp(Command<weft_qp_attr> command) {
    return with(command.resources.qps, command.object,
                [&](QueuePair& qp) { return qp.modify(command.body); });
}

weft_cmd_status query_qp(Command<weft_qp_attr> command) {
    return with(command.resources.qps, command.object, [&](const QueuePair& qp) {
        command.body = qp.query();
        return WEFT_CMD_OK;
    });
}

weft_cmd_status query_fault(Command<weft_page_fault> command) {
    return with(command.resources.qps, command.object, [&](const QueuePair& qp) {
        const auto fault = qp.paging ? qp.paging->pending() : std::nullopt;
        command.body = fault.value_or(weft_page_fault{});
        return fault ? WEFT_CMD_OK : WEFT_CMD_BAD_STATE;
    });
}

weft_cmd_status resolve_fault(Command<weft_page_fault> command) {
    return with(command.resources.qps, command.object, [&](QueuePair& qp) {
        if (qp.paging) {
            qp.paging->resolve(command.body);
        }
        return WEFT_CMD_OK;
    });
}

weft_cmd_status write_in_order(Command<NoBody> command) {
    return with(command.resources.qps, command.object, [](QueuePair& qp) {
        qp.writes_in_order = true;
        return WEFT_CMD_OK;
    });
}

weft_cmd_status create_counter_set(Command<NoBody> command) {
    if (command.object == 0 || !command.resources.counter_sets.is_free(command.object)) {
        return WEFT_CMD_BAD_OBJECT;
    }
    command.resources.counter_sets.emplace(command.object);
    return WEFT_CMD_OK;
}

weft_cmd_status destroy_counter_set(Command<NoBody> command) {
    return destroy(command.resources.counter_sets, command.object);
}

weft_cmd_status query_counter_set(Command<weft_counters> command) {
    return with(command.resources.counter_sets, command.object, [&](const CounterSet& set) {
        command.body = {};
        std::ranges::copy(set.counters, command.body.value);
        return WEFT_CMD_OK;
    });
}

weft_cmd_status bind_counter_set(Command<weft_bind_counter_set> command) {
    CounterSet* set = command.resources.counter_sets.find(command.body.set);
    return with(command.resources.qps, command.object, [&](QueuePair& qp) {
        if (set == nullptr && command.body.set != 0) {
            return WEFT_CMD_BAD_PARAMETER;
        }
        qp.counter_set = Use{set};
        return WEFT_CMD_OK;
    });
}

weft_cmd_status attach_multicast(Command<weft_multicast> command) {
    auto& groups = command.resources.multicast_groups;
    const Gid gid = load_gid(command.body.gid);
    return with(command.resources.qps, command.object, [&](QueuePair& qp) {
        if (qp.type() != WEFT_QP_UD) {
            return WEFT_CMD_BAD_PARAMETER;
        }
        if (groups.size() == limits::multicast_groups && !groups.contains(gid)) {
            return WEFT_CMD_NO_RESOURCES;
        }
        auto& members = groups[gid];
        if (const auto member = std::ranges::find(members, qp.number(), &Member::number);
            member != members.end()) {
            ++member->attachments;
            return WEFT_CMD_OK;
        }
        if (members.size() == limits::multicast_qps) {
            return WEFT_CMD_NO_RESOURCES;
        }
        members.push_back({Use{&qp}});
        return WEFT_CMD_OK;
    });
}

weft_cmd_status detach_multicast(Command<weft_multicast> command) {
    auto& groups = command.resources.multicast_groups;
    const auto group = groups.find(load_gid(command.body.gid));
    if (group == groups.end()) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    auto& members = group->second;
    const auto member = std::ranges::find(members, command.object, &Member::number);
    if (member == members.end()) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    if (--member->attachments == 0) {
        members.erase(member);
    }
    if (members.empty()) {
        groups.erase(group);
    }
    return WEFT_CMD_OK;
}

} // namespace weft::hca
