// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/device.hpp"

namespace weft::kernel {
namespace {

/// Long enough for the subnet manager to hear that the links went down.
constexpr link::Time restart_delay = std::chrono::milliseconds{100};

int errno_of(weft_cmd_status status) {
    switch (status) {
    case WEFT_CMD_OK:
        return 0;
    case WEFT_CMD_BAD_OPCODE:
        return EOPNOTSUPP;
    case WEFT_CMD_IN_USE:
        return EBUSY;
    case WEFT_CMD_NO_RESOURCES:
        return ENOMEM;
    default:
        return EINVAL;
    }
}

} // namespace

Device::Device(hca::Adapter& owner, std::span<weft_doorbell_page> doorbell_pages,
               unsigned context_step)
    : adapter(owner) {
    numbers_[Object::context] = {context_step, static_cast<uint32_t>(doorbell_pages.size()),
                                 context_step};
    numbers_[Object::domain] = {1, most_domains + 1};
    numbers_[Object::key] = {2, hca::limits::keys};
    numbers_[Object::cq] = {0, hca::limits::cqs};
    numbers_[Object::srq] = {0, hca::limits::srqs};
    numbers_[Object::qp] = {interface_qpn(adapter.port_count() + 1), hca::limits::qps};
    function.host.doorbell_pages = doorbell_pages;
    function.host.interrupt = [this](unsigned /*vector*/) { take_events(); };
    function.host.was_reset = [this] { note_reset(); };
    adapter.await_driver();
}

Device::~Device() {
    function.host.was_reset = {};
    function.reset();
}

void Device::start() {
    if (is_present() || !adapter.has_power()) {
        return;
    }
    function.reset(); // which clears a fatal error
    restart_.stop();
    function.enable();
    info = command<weft_device_info>(WEFT_CMD_QUERY_DEVICE, 0);
    const hosts::Queue& events = events_.emplace(10, 3);
    map(events.page().bytes());
    events.arm();
    execute(WEFT_CMD_CREATE_CONTEXT, WEFT_KERNEL_CONTEXT);
    command(WEFT_CMD_CREATE_EQ, 0, weft_create_eq{events.layout()});
    command(WEFT_CMD_CREATE_KEY, null_key,
            weft_create_key{.access = WEFT_ACCESS_LOCAL_WRITE, .type = WEFT_KEY_NULL});
    command(WEFT_CMD_CREATE_KEY, own_key,
            weft_create_key{.access = WEFT_ACCESS_LOCAL_WRITE, .type = WEFT_KEY_PHYSICAL});
    visit_each(clients_, std::mem_fn(&Client::device_added));
    // An Ethernet port starts when its interface is brought up.
    for (unsigned port = 1; port <= adapter.port_count(); ++port) {
        if (!adapter.port(port).is_ethernet()) {
            command(WEFT_CMD_MODIFY_PORT, port, weft_modify_port{.flags = WEFT_PORT_START});
        }
    }
}

void Device::note_reset() {
    if (events_) {
        unmap(events_->page().bytes());
        events_.reset();
        visit_each(clients_, std::mem_fn(&Client::device_removed));
    }
    scheduler.start(restart_, restart_delay);
}

bool Device::is_hung() const { return adapter.holds_commands(); }

int Device::execute(weft_cmd_opcode opcode, uint32_t object, std::span<std::byte> body) {
    if (!is_present()) {
        return EIO;
    }
    weft_cmd entry{.opcode = static_cast<uint8_t>(opcode), .object = object};
    const auto room = as_writable_bytes(std::span{entry.body}).first(body.size());
    std::ranges::copy(body, room.begin());
    const weft_cmd_status status = function.execute(entry);
    std::ranges::copy(room, body.begin());
    return errno_of(status);
}

void Device::map(std::span<std::byte> bytes) {
    function.host.memory.map({reinterpret_cast<uintptr_t>(bytes.data()), bytes, true});
}

void Device::unmap(std::span<std::byte> bytes) {
    function.host.memory.unmap(reinterpret_cast<uintptr_t>(bytes.data()),
                               reinterpret_cast<uintptr_t>(&bytes.back()));
}

void Device::take_events() {
    if (!events_) {
        return;
    }
    hosts::Queue& events = *events_;
    while (const auto event = events.poll<weft_eqe>()) {
        const auto type = static_cast<weft_event_type>(event->type);
        if (type >= WEFT_EVENT_PORT_ACTIVE) {
            visit_each(clients_, [&](Client& each) { each.port_changed(event->object, type); });
            continue;
        }
        Object::Kind kind = type >= WEFT_EVENT_QP_FATAL ? Object::qp : Object::cq;
        kind = type >= WEFT_EVENT_SRQ_ERROR ? Object::srq : kind;
        const auto& objects = numbers_.at(kind).objects;
        if (const auto found = objects.find(event->object);
            found != objects.end() && found->second->on_event) {
            found->second->on_event(type);
        }
    }
    events.arm();
}

/// Numbers go round, so that a late packet, event or key does not find a new object.
Object::Object(Device& owner, Kind kind, std::optional<uint32_t> fixed)
    : device(owner), kind_(kind), id_(fixed.value_or(0)) {
    Device::Numbers& numbers = device.numbers_.at(kind);
    if (!fixed) {
        require(numbers.objects.size() < (numbers.end - numbers.first) / numbers.step, ENOMEM);
        do {
            id_ = numbers.next;
            numbers.next = id_ + numbers.step < numbers.end ? id_ + numbers.step : numbers.first;
        } while (numbers.objects.contains(id_));
    }
    numbers.objects[id_] = this;
    if (kind == key) {
        id_ = id_ << WEFT_KEY_SHIFT | static_cast<uint8_t>(device.scheduler.now().count());
    }
}

Object::~Object() {
    destroy();
    device.numbers_[kind_].objects.erase(kind_ == key ? id_ >> WEFT_KEY_SHIFT : id_);
}

int Object::change_group(weft_cmd_opcode opcode, Gid group) const {
    weft_multicast body{};
    hca::store_gid(body.gid, group);
    return device.execute(opcode, id_, body);
}

int Object::destroy() const {
    constexpr std::array opcodes{WEFT_CMD_DESTROY_CONTEXT, weft_cmd_opcode{},
                                 WEFT_CMD_DESTROY_KEY,     WEFT_CMD_DESTROY_CQ,
                                 WEFT_CMD_DESTROY_SRQ,     WEFT_CMD_DESTROY_QP};
    return kind_ != domain && device.execute(opcodes[kind_], id_) == EBUSY ? EBUSY : 0;
}

} // namespace weft::kernel
