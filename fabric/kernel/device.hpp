// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The driver of one of a native host's HCAs. It does what driver/ does in a guest: it starts a
// function, numbers its objects, passes on its events, and restarts it after a failure.
#pragma once

#include "hca/function.hpp"
#include "hosts/queue.hpp"
#include "kernel/error.hpp"

#include <unordered_map>

namespace weft::kernel {

/// Calls `visit` once for each element. It may add or destroy any element.
template <class T, class Visit> void visit_each(link::List<T>& list, Visit visit) {
    link::List<T> left;
    left.splice(left.end(), list);
    while (!left.empty()) {
        T& next = left.front();
        list.splice(list.end(), left, left.begin());
        visit(next);
    }
}

/// A user of a device. It must destroy all its Objects when the device is removed.
class Client : public link::ListHook {
  public:
    virtual ~Client() = default;
    virtual void device_added() {}
    virtual void device_removed() {}
    virtual void port_changed(unsigned /*port*/, weft_event_type /*event*/) {}
};

class Object;

class Device {
  public:
    /// A key for every buffer that has been mapped. No process's PD can use it.
    static constexpr uint32_t own_key = 1 << WEFT_KEY_SHIFT;
    static constexpr uint32_t null_key = 0xff;
    static constexpr uint32_t most_domains = 1 << 20;

    /// A port's interface keeps its QP's number through a restart, since peers remember it.
    static constexpr uint32_t interface_qpn(unsigned port) { return WEFT_FIRST_QPN + port - 1; }

    /// Only every `context_step`th doorbell page is used, so that no two share a page of the
    /// host's.
    Device(hca::Adapter& owner, std::span<weft_doorbell_page> doorbell_pages,
           unsigned context_step);
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    ~Device();

    void add(Client& client) { clients_.push_back(client); }
    /// Makes the device present, unless its adapter has no power.
    void start();
    [[nodiscard]] bool is_present() const { return function.resources() != nullptr; }
    [[nodiscard]] bool is_restarting() const {
        return restart_.is_running() && adapter.has_power();
    }
    /// Whether a fault keeps the HCA from executing commands.
    [[nodiscard]] bool is_hung() const;

    /// Returns 0 or an errno value. The results replace the body.
    int execute(weft_cmd_opcode opcode, uint32_t object, std::span<std::byte> body = {});

    template <class Body> int execute(weft_cmd_opcode opcode, uint32_t object, Body body) {
        return execute(opcode, object,
                       std::span<std::byte>{as_writable_bytes(std::span{&body, 1})});
    }

    /// Returns the results, or throws.
    template <class Body> Body command(weft_cmd_opcode opcode, uint32_t object, Body body = {}) {
        const int error =
            execute(opcode, object, std::span<std::byte>{as_writable_bytes(std::span{&body, 1})});
        require(error == 0, error);
        return body;
    }

    /// The bytes' bus address is their address here.
    void map(std::span<std::byte> bytes);
    void unmap(std::span<std::byte> bytes);

    hca::Adapter& adapter;
    link::Scheduler& scheduler = adapter.scheduler();
    hca::Function function{adapter};
    weft_device_info info{};

  private:
    friend Object;

    struct Numbers {
        uint32_t first = 0;
        uint32_t end = 0;
        uint32_t step = 1;
        uint32_t next = first;
        std::unordered_map<uint32_t, Object*> objects;
    };

    void note_reset();
    void take_events();

    std::array<Numbers, 6> numbers_; ///< by Object::Kind
    std::optional<hosts::Queue> events_;
    link::List<Client> clients_;
    link::Timer restart_{[this] { start(); }};
};

/// A number of the device's, and what has been created under it.
class Object {
  public:
    enum Kind : uint8_t { context, domain, key, cq, srq, qp };

    /// `fixed` is the number of a special QP. Throws if no number is free.
    Object(Device& owner, Kind kind, std::optional<uint32_t> fixed = {});
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    ~Object();

    /// What commands and work requests call it. For a key, that includes the low 8 bits.
    [[nodiscard]] uint32_t id() const { return id_; }

    // NOLINTNEXTLINE(modernize-use-nodiscard): most commands have no results
    template <class Body> Body command(weft_cmd_opcode opcode, Body body = {}) const {
        return device.command(opcode, id_, body);
    }

    /// Attaches a QP to a multicast group, or detaches it. Returns 0 or an errno value.
    int change_group(weft_cmd_opcode opcode, Gid group) const; // NOLINT(modernize-use-nodiscard)
    /// Returns EBUSY if another object uses it, and otherwise 0. The number stays taken.
    int destroy() const; // NOLINT(modernize-use-nodiscard)

    Device& device;
    std::function<void(weft_event_type)> on_event;

  private:
    Kind kind_;
    uint32_t id_;
};

} // namespace weft::kernel
