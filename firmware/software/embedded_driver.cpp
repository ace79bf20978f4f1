// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "software/embedded_driver.hpp"

#include <stdexcept>

namespace weft::software {

Buffer::Buffer(size_t size)
    : size_((size + hca::HostMemory::page_size - 1) & ~(hca::HostMemory::page_size - 1)),
      start_(static_cast<std::byte*>(std::aligned_alloc(hca::HostMemory::page_size, size_)),
             std::free) {
    if (!start_) {
        throw std::bad_alloc{};
    }
    std::ranges::fill(bytes(), std::byte{0});
}

template <class Body> Body EmbeddedDriver::command(uint8_t opcode, uint32_t object, Body body) {
    weft_cmd entry{.opcode = opcode, .object = object};
    std::memcpy(entry.body, &body, sizeof body);
    if (adapter_.execute(entry) != WEFT_CMD_OK) {
        throw std::logic_error("an HCA refused its embedded driver's command " +
                               std::to_string(opcode));
    }
    std::memcpy(&body, entry.body, sizeof body);
    return body;
}

EmbeddedDriver::EmbeddedDriver(hca::Hca& adapter) : adapter_(adapter) {
    host_.doorbell_pages = {reinterpret_cast<weft_doorbell_page*>(doorbell_page_.bytes().data()),
                            1};
    host_.interrupt = [this](unsigned /*vector*/) { take_events(); };
    map(events_.page());
    map(idle_.page());
    adapter.embed(&host_);
    command(WEFT_CMD_CREATE_CONTEXT, 0);
    command(WEFT_CMD_CREATE_EQ, 0, weft_create_eq{events_.layout()});
    command(WEFT_CMD_CREATE_KEY, key,
            weft_create_key{.access = WEFT_ACCESS_LOCAL_WRITE | WEFT_ACCESS_REMOTE_WRITE,
                            .type = WEFT_KEY_PHYSICAL});
    events_.arm();
}

void EmbeddedDriver::map(const Buffer& buffer, bool writable) {
    host_.memory.map({buffer.address(), buffer.bytes(), writable});
}

void EmbeddedDriver::unmap(const Buffer& buffer) {
    host_.memory.unmap(buffer.address(), buffer.address() + buffer.bytes().size() - 1);
}

EmbeddedDriver::Qp EmbeddedDriver::make_qp(const Queue& sends, const Queue& completions,
                                           std::function<void()> completed) {
    if (free_numbers_.empty()) {
        free_numbers_.push_back(WEFT_FIRST_QPN + handlers_.size());
        handlers_.emplace_back();
    }
    const uint32_t number = free_numbers_.back();
    free_numbers_.pop_back();
    handlers_[number - WEFT_FIRST_QPN] = std::move(completed);
    map(sends.page());
    map(completions.page());
    command(WEFT_CMD_CREATE_CQ, number, weft_create_cq{completions.layout()});
    const weft_create_qp request{.send_ring = sends.layout(),
                                 .recv_ring = idle_.layout(),
                                 .send_cq = number,
                                 .recv_cq = number,
                                 .flags = WEFT_QP_SIGNAL_ALL,
                                 .type = WEFT_QP_RC};
    return {number, command(WEFT_CMD_CREATE_QP, number, request).bell};
}

void EmbeddedDriver::connect(Qp qp, weft_qp_attr attributes) {
    const auto step = [&](weft_qp_state state, uint32_t mask) {
        attributes.state = static_cast<uint8_t>(state);
        attributes.mask = WEFT_ATTR_STATE | mask;
        command(WEFT_CMD_MODIFY_QP, qp.number, attributes);
    };
    step(WEFT_QPS_INIT, WEFT_ATTR_PORT | WEFT_ATTR_PKEY_INDEX | WEFT_ATTR_ACCESS);
    step(WEFT_QPS_RTR, WEFT_ATTR_PATH | WEFT_ATTR_MTU | WEFT_ATTR_REMOTE_QPN | WEFT_ATTR_RECV_PSN);
    step(WEFT_QPS_RTS, WEFT_ATTR_SEND_PSN | WEFT_ATTR_TIMEOUT | WEFT_ATTR_RETRY_COUNT);
}

void EmbeddedDriver::destroy(Qp qp) {
    command(WEFT_CMD_DESTROY_QP, qp.number);
    command(WEFT_CMD_DESTROY_CQ, qp.number);
    handlers_[qp.number - WEFT_FIRST_QPN] = [] {};
    free_numbers_.push_back(qp.number);
}

void EmbeddedDriver::ring(Qp qp) {
    weft_doorbell_page& page = host_.doorbell_pages.front();
    page.bell[qp.bell] = 1;
    page.group[qp.bell >> WEFT_DOORBELL_GROUP_SHIFT] = 1;
    adapter_.doorbells()->wake(0, adapter_.scheduler().now());
    adapter_.doorbells()->poll(adapter_.scheduler().now());
}

void EmbeddedDriver::take_events() {
    while (const auto event = events_.poll<weft_eqe>()) {
        if (event->type == WEFT_EVENT_CQ_COMPLETION) {
            handlers_[event->object - WEFT_FIRST_QPN]();
        }
    }
    events_.arm();
}

} // namespace weft::software
