// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/driver.hpp"

#include "base/format.hpp"

namespace weft::test {
namespace {

template <class Entry> std::vector<Entry> consume(Queue& queue) {
    std::vector<Entry> entries;
    for (; *queue.entry() == std::byte{weft_phase(queue.index, queue.ring.log_depth)};
         ++queue.index) {
        std::memcpy(&entries.emplace_back(), queue.entry(), sizeof(Entry));
    }
    queue.record().consumed = queue.index;
    return entries;
}

template <class Header>
void produce(Queue& queue, Header header, std::span<const std::byte> extra,
             std::span<const weft_sge> sges) {
    header.phase = weft_phase(queue.index, queue.ring.log_depth);
    std::byte* at = std::ranges::copy(as_bytes(std::span{&header, 1}), queue.entry()).out;
    std::ranges::copy(as_bytes(sges), std::ranges::copy(extra, at).out);
    ++queue.index;
}

} // namespace

Driver::Driver(hca::Adapter& hca, size_t size)
    : adapter(hca), pages_(static_cast<Page*>(std::aligned_alloc(sizeof(Page), size)), std::free),
      memory_(pages_->bytes.data(), size) {
    host.memory.map({base, memory_, true});
    host.doorbell_pages = {reinterpret_cast<weft_doorbell_page*>(doorbell_pages_.data()),
                           doorbell_pages_.size()};
    host.interrupt = [this](unsigned) { ++interrupts; };
    adapter.await_driver();

    commands_ = make_queue(WEFT_CMDQ_LOG_DEPTH, 9);
    function.write_register(WEFT_REG_CMDQ_ADDR_LO,
                            static_cast<uint32_t>(commands_.ring.pages.root));
    function.write_register(WEFT_REG_CMDQ_ADDR_HI, commands_.ring.pages.root >> 32);
    function.write_register(WEFT_REG_CONTROL, WEFT_CONTROL_ENABLE);
    command(WEFT_CMD_CREATE_CONTEXT, 0);
    event_queue = make_queue(4, 3);
    command(WEFT_CMD_CREATE_EQ, 0, weft_create_eq{event_queue.ring});
    for (unsigned port = 1; port <= adapter.port_count(); ++port) {
        command(WEFT_CMD_MODIFY_PORT, port, weft_modify_port{.flags = WEFT_PORT_START});
    }
}

Driver::~Driver() { function.reset(); }

weft_cmd_status Driver::execute(uint8_t opcode, uint32_t object, std::span<std::byte> body) {
    auto& entry = *reinterpret_cast<weft_cmd*>(commands_.entry());
    weft_cmd request{.opcode = opcode, .object = object};
    std::memcpy(request.body, body.data(), body.size());
    produce(commands_, request, {}, {});
    if (rings_for_commands) {
        function.write_register(WEFT_REG_CMDQ_DOORBELL, 1);
    } else {
        function.poll(adapter.scheduler().now());
    }
    std::memcpy(body.data(), entry.body, body.size());
    return static_cast<weft_cmd_status>(entry.status);
}

void Driver::require_ok(uint8_t opcode, weft_cmd_status status) {
    if (status != WEFT_CMD_OK) {
        throw std::logic_error(
            weft::format("command {:#x} has the status {}", opcode, raw(status)));
    }
}

std::span<std::byte> Driver::allocate(size_t size) {
    if (allocated_ + size >= memory_.size()) {
        throw std::bad_alloc();
    }
    const std::span bytes = memory_.subspan(allocated_, size);
    allocated_ += ((size / sizeof(Page)) + 1) * sizeof(Page);
    std::memset(bytes.data(), 0, size);
    return bytes;
}

uint64_t Driver::address_of(const void* pointer) const {
    return base + (static_cast<const std::byte*>(pointer) - memory_.data());
}

Queue Driver::make_queue(uint8_t log_depth, uint8_t log_stride) {
    std::byte* entries =
        allocate((size_t{1} << (log_depth + log_stride)) + sizeof(weft_queue_record)).data();
    return {entries,
            {.pages = {.root = address_of(entries), .page_shift = 12},
             .log_depth = log_depth,
             .log_stride = log_stride}};
}

uint32_t Driver::make_key(weft_create_key request) {
    const uint32_t key = next_number_++ << WEFT_KEY_SHIFT | 0x5a;
    command(WEFT_CMD_CREATE_KEY, key, request);
    return key;
}

/// With a real page table, and an address that has nothing to do with where the memory is.
Region Driver::make_region(size_t size, uint32_t access, uint32_t domain, uint32_t margin) {
    size += 2 * margin;
    const std::span<std::byte> bytes = allocate(size);
    auto* root = reinterpret_cast<uint64_t*>(allocate(sizeof(Page)).data());
    auto* leaves = reinterpret_cast<uint64_t*>(
        allocate(((size / sizeof(Page)) + 1) * sizeof(uint64_t)).data());
    for (size_t page = 0; page * sizeof(Page) < size; ++page) {
        leaves[page] = address_of(&bytes[page * sizeof(Page)]);
        root[page / 512] = address_of(&leaves[page / 512 * 512]);
    }
    const uint64_t iova = 0x7f00'0000'0000 + margin;
    const std::span<std::byte> inner = bytes.subspan(margin, size - (2 * margin));
    const weft_pages pages{
        .root = address_of(root), .offset = margin, .levels = 2, .page_shift = 12};
    return {inner, iova,
            make_key({.pages = pages,
                      .iova = iova,
                      .length = inner.size(),
                      .pd = domain,
                      .access = access})};
}

Cq Driver::make_cq(uint8_t log_depth) {
    Cq cq{make_queue(log_depth, 6), next_number_++};
    cq.bell = command(WEFT_CMD_CREATE_CQ, cq.number, weft_create_cq{cq.ring}).bell;
    return cq;
}

Srq Driver::make_srq(weft_create_srq request) {
    const Srq srq{make_queue(4, 6), next_number_++};
    request.ring = srq.ring;
    command(WEFT_CMD_CREATE_SRQ, srq.number, request);
    return srq;
}

Qp Driver::make_qp(weft_qp_type type, const Cq& cq, weft_create_qp request) {
    const uint32_t like = type == WEFT_QP_FRAMES ? WEFT_QP_SMI : type;
    Qp qp{.number = like <= WEFT_QP_GSI ? like : next_number_++,
          .sends = make_queue(log_queue_depth, 9),
          .receives = make_queue(log_queue_depth, 9)};
    request.send_ring = qp.sends.ring;
    request.recv_ring = qp.receives.ring;
    request.pd = pd;
    request.send_cq = request.recv_cq = cq.number;
    request.type = static_cast<uint8_t>(type);
    qp.bell = command(WEFT_CMD_CREATE_QP, qp.number, request).bell;
    return qp;
}

void Driver::set_state(const Qp& qp, weft_qp_state state) {
    command(WEFT_CMD_MODIFY_QP, qp.number,
            weft_qp_attr{.mask = WEFT_ATTR_STATE, .state = static_cast<uint8_t>(state)});
}

void Driver::connect(const Qp& qp, weft_qp_attr attributes) {
    const auto step = [&](weft_qp_state state, uint32_t mask) {
        attributes.state = static_cast<uint8_t>(state);
        attributes.mask = WEFT_ATTR_STATE | mask;
        command(WEFT_CMD_MODIFY_QP, qp.number, attributes);
    };
    step(WEFT_QPS_INIT, WEFT_ATTR_PORT | WEFT_ATTR_PKEY_INDEX | WEFT_ATTR_ACCESS | WEFT_ATTR_QKEY);
    step(WEFT_QPS_RTR, WEFT_ATTR_PATH | WEFT_ATTR_MTU | WEFT_ATTR_REMOTE_QPN | WEFT_ATTR_RECV_PSN |
                           WEFT_ATTR_RNR_TIMER | WEFT_ATTR_RESPONDER_DEPTH);
    step(WEFT_QPS_RTS, WEFT_ATTR_SEND_PSN | WEFT_ATTR_TIMEOUT | WEFT_ATTR_RETRY_COUNT |
                           WEFT_ATTR_RNR_RETRY | WEFT_ATTR_READ_DEPTH);
}

void Driver::post(Qp& qp, Send send) {
    send.wqe.num_sge =
        send.sges.empty() ? send.wqe.num_sge : static_cast<uint8_t>(send.sges.size());
    produce(qp.sends, send.wqe, send.extra, send.sges);
    ring(qp.bell);
}

void Driver::post_receive(Queue& queue, const std::vector<weft_sge>& sges, uint16_t tag) {
    produce(queue, weft_recv_wqe{.num_sge = static_cast<uint8_t>(sges.size()), .tag = tag}, {},
            sges);
}

void Driver::ring(uint16_t bell, uint32_t context) {
    weft_doorbell_page& page = host.doorbell_pages[context];
    page.bell[bell] = 1;
    page.group[bell >> WEFT_DOORBELL_GROUP_SHIFT] = 1;
    if (page.awake == 0) {
        function.doorbells()->wake(context, adapter.scheduler().now());
    }
}

std::vector<weft_cqe> Driver::poll(Cq& cq) { return consume<weft_cqe>(cq); }

std::vector<std::pair<int, uint32_t>> Driver::events() {
    std::vector<std::pair<int, uint32_t>> result;
    for (const weft_eqe& event : consume<weft_eqe>(event_queue)) {
        result.emplace_back(event.type, event.object);
    }
    return result;
}

} // namespace weft::test
