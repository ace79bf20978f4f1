// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/embedded_driver.hpp"

#include <stdexcept>

namespace weft::hosts {

template <class Body> Body EmbeddedDriver::command(uint8_t opcode, uint32_t object, Body body) {
    weft_cmd entry{.opcode = opcode, .object = object};
    std::memcpy(entry.body, &body, sizeof body);
    if (function_.execute(entry) != WEFT_CMD_OK) {
        throw std::logic_error("an HCA refused its embedded driver's command " +
                               std::to_string(opcode));
    }
    std::memcpy(&body, entry.body, sizeof body);
    return body;
}

EmbeddedDriver::EmbeddedDriver(hca::Adapter& adapter) : function_(adapter) {
    function_.host.doorbell_pages = {
        reinterpret_cast<weft_doorbell_page*>(doorbell_page_.bytes().data()), 1};
    function_.host.interrupt = [this](unsigned /*vector*/) { take_events(); };
    map(events_.page());
    map(idle_.page());
    function_.enable();
    command(WEFT_CMD_CREATE_CONTEXT, 0);
    command(WEFT_CMD_CREATE_EQ, 0, weft_create_eq{events_.layout()});
    command(WEFT_CMD_CREATE_CQ, 0, weft_create_cq{idle_.layout()});
    constexpr uint32_t access = WEFT_ACCESS_LOCAL_WRITE | WEFT_ACCESS_REMOTE_WRITE;
    command(WEFT_CMD_CREATE_KEY, key, weft_create_key{.access = access, .type = WEFT_KEY_PHYSICAL});
    command(WEFT_CMD_CREATE_KEY, blank_key,
            weft_create_key{.access = access, .type = WEFT_KEY_NULL});
    for (unsigned port = 1; port <= adapter.port_count(); ++port) {
        if (adapter.port(port).is_ethernet()) {
            weft_set_gid entry{.vlan = WEFT_NO_VLAN};
            hca::store_gid(entry.gid, adapter.end_port(port).gid(0));
            hca::store_mac(entry.mac, adapter.port(port).mac());
            command(WEFT_CMD_SET_GID, port, entry);
        }
    }
    events_.arm();
}

void EmbeddedDriver::map(const Buffer& buffer, bool writable) {
    function_.host.memory.map({buffer.address(), buffer.bytes(), writable});
}

void EmbeddedDriver::unmap(const Buffer& buffer) {
    function_.host.memory.unmap(buffer.address(), buffer.address() + buffer.bytes().size() - 1);
}

uint32_t EmbeddedDriver::take_number(Owned owned) {
    if (free_numbers_.empty()) {
        free_numbers_.push_back(WEFT_FIRST_QPN + qps_.size());
        qps_.emplace_back();
    }
    const uint32_t number = free_numbers_.back();
    free_numbers_.pop_back();
    qps_[number - WEFT_FIRST_QPN] = std::move(owned);
    return number;
}

weft_ring EmbeddedDriver::layout_of(const Queue* queue) {
    const Queue& used = queue != nullptr ? *queue : idle_;
    map(used.page());
    return used.layout();
}

EmbeddedDriver::Cq EmbeddedDriver::make_cq(const Queue& completions,
                                           std::function<void()> completed) {
    const uint32_t number = take_number({{.completions = &completions}, std::move(completed)});
    command(WEFT_CMD_CREATE_CQ, number, weft_create_cq{layout_of(&completions)});
    return {number};
}

EmbeddedDriver::Qp EmbeddedDriver::make_sender(const Queue& sends, Cq cq) {
    return create_qp(take_number({{.sends = &sends}}), cq, WEFT_QP_RC);
}

EmbeddedDriver::Qp EmbeddedDriver::make_qp(Queues queues, std::function<void()> completed,
                                           weft_qp_type type) {
    const uint32_t number = take_number({queues, std::move(completed)});
    if (queues.completions == nullptr) { // QPs that complete nothing share CQ 0
        return create_qp(number, {0}, type);
    }
    command(WEFT_CMD_CREATE_CQ, number, weft_create_cq{layout_of(queues.completions)});
    return create_qp(number, {number}, type);
}

EmbeddedDriver::Qp EmbeddedDriver::create_qp(uint32_t number, Cq cq, weft_qp_type type) {
    const Queues& queues = qps_[number - WEFT_FIRST_QPN].queues;
    const weft_create_qp request{.send_ring = layout_of(queues.sends),
                                 .recv_ring = layout_of(queues.receives),
                                 .send_cq = cq.number,
                                 .recv_cq = cq.number,
                                 .flags = WEFT_QP_SIGNAL_ALL,
                                 .type = static_cast<uint8_t>(type)};
    return {number, command(WEFT_CMD_CREATE_QP, number, request).bell};
}

uint32_t EmbeddedDriver::expose(Qp qp, hca::IndirectMemory& memory) {
    static_assert(WEFT_FIRST_QPN > blank_key >> WEFT_KEY_SHIFT);
    function_.host.memory.set_indirect(0, &memory);
    command(WEFT_CMD_CREATE_KEY, key_of(qp),
            weft_create_key{.pages = {.page_shift = WEFT_MIN_PAGE_SHIFT},
                            .length = UINT64_MAX,
                            .access = WEFT_ACCESS_LOCAL_WRITE | WEFT_ACCESS_REMOTE_WRITE,
                            .type = WEFT_KEY_REGION});
    function_.host.memory.set_indirect(0, nullptr);
    return key_of(qp);
}

/// Moves the QP through INIT and RTR to RTS. A nonzero Q_Key selects the attributes of a UD QP.
void EmbeddedDriver::connect(Qp qp, weft_qp_attr attributes) {
    const auto step = [&](weft_qp_state state, uint32_t connected, uint32_t datagram) {
        attributes.state = static_cast<uint8_t>(state);
        attributes.mask = WEFT_ATTR_STATE | (attributes.qkey != 0 ? datagram : connected);
        command(WEFT_CMD_MODIFY_QP, qp.number, attributes);
    };
    constexpr uint32_t place = WEFT_ATTR_PORT | WEFT_ATTR_PKEY_INDEX;
    step(WEFT_QPS_INIT, place | WEFT_ATTR_ACCESS, place | WEFT_ATTR_QKEY);
    step(WEFT_QPS_RTR, WEFT_ATTR_PATH | WEFT_ATTR_MTU | WEFT_ATTR_REMOTE_QPN | WEFT_ATTR_RECV_PSN,
         0);
    step(WEFT_QPS_RTS, WEFT_ATTR_SEND_PSN | WEFT_ATTR_TIMEOUT | WEFT_ATTR_RETRY_COUNT,
         WEFT_ATTR_SEND_PSN);
}

weft_qp_attr EmbeddedDriver::query(Qp qp) {
    return command<weft_qp_attr>(WEFT_CMD_QUERY_QP, qp.number);
}

void EmbeddedDriver::release(uint32_t number) noexcept {
    const Queues queues = std::exchange(qps_[number - WEFT_FIRST_QPN], {}).queues;
    // Those that it does not have are refused.
    for (weft_cmd entry : {weft_cmd{.opcode = WEFT_CMD_DESTROY_QP, .object = number},
                           weft_cmd{.opcode = WEFT_CMD_DESTROY_CQ, .object = number},
                           weft_cmd{.opcode = WEFT_CMD_DESTROY_KEY, .object = key_of({number})}}) {
        function_.execute(entry);
    }
    for (const Queue* queue : {queues.sends, queues.receives, queues.completions}) {
        if (queue != nullptr) {
            unmap(queue->page());
        }
    }
    free_numbers_.push_back(number);
}

void EmbeddedDriver::ring(Qp qp) {
    weft_doorbell_page& page = function_.host.doorbell_pages.front();
    page.bell[qp.bell] = 1;
    page.group[qp.bell >> WEFT_DOORBELL_GROUP_SHIFT] = 1;
    function_.doorbells()->wake(0, adapter().scheduler().now());
    function_.doorbells()->poll(adapter().scheduler().now());
}

void EmbeddedDriver::take_events() {
    while (const auto event = events_.poll<weft_eqe>()) {
        if (event->type == WEFT_EVENT_CQ_COMPLETION) {
            qps_[event->object - WEFT_FIRST_QPN].completed();
        }
    }
    events_.arm();
}

} // namespace weft::hosts
