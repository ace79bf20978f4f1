// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A driver for tests: it works an HCA through its registers, doorbells and queues, as a guest
// would.
#pragma once

#include "hca/function.hpp"

#include <vector>

namespace weft::test {

struct Queue {
    std::byte* entries = nullptr;
    weft_ring ring{};
    uint32_t index = 0; ///< the next to post or to poll

    [[nodiscard]] std::byte* entry() const {
        return entries + ((index % (1U << ring.log_depth)) << ring.log_stride);
    }
    [[nodiscard]] weft_queue_record& record() const {
        return *reinterpret_cast<weft_queue_record*>(
            entries + (size_t{1} << (ring.log_depth + ring.log_stride)));
    }
};

struct Cq : Queue {
    uint32_t number = 0;
    uint16_t bell = 0;
};

struct Srq : Queue {
    uint32_t number = 0;
};

struct Qp {
    uint32_t number = 0;
    uint16_t bell = 0;
    Queue sends;
    Queue receives;
};

struct Region {
    std::span<std::byte> bytes;
    uint64_t address = 0;
    uint32_t key = 0;

    [[nodiscard]] weft_sge sge(uint32_t offset, size_t length) const {
        return {address + offset, static_cast<uint32_t>(length), key};
    }
};

struct Send {
    weft_send_wqe wqe{};
    std::vector<weft_sge> sges;
    std::vector<std::byte> extra; ///< the segment or the inline bytes

    template <class Segment> Send& with(const Segment& segment) {
        const auto bytes = as_bytes(std::span{&segment, 1});
        extra.insert(extra.end(), bytes.begin(), bytes.end());
        return *this;
    }
};

constexpr uint32_t all_access = WEFT_ACCESS_LOCAL_WRITE | WEFT_ACCESS_REMOTE_WRITE |
                                WEFT_ACCESS_REMOTE_READ | WEFT_ACCESS_REMOTE_ATOMIC |
                                WEFT_ACCESS_BIND | WEFT_ACCESS_FLUSH_GLOBAL;

class Driver {
  public:
    static constexpr uint64_t base = 0x1'0000'0000; ///< the bus address of its memory
    static constexpr uint32_t pd = 7;

    /// Enables the HCA, with context 0 and event queue 0, and starts its ports.
    explicit Driver(hca::Adapter& hca, size_t size = 24 << 20);
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    ~Driver();

    template <class Body> weft_cmd_status try_command(uint8_t opcode, uint32_t object, Body& body) {
        return execute(opcode, object, as_writable_bytes(std::span{&body, 1}));
    }
    template <class Body = uint8_t>
    weft_cmd_status status_of(uint8_t opcode, uint32_t object, Body body = {}) {
        return try_command(opcode, object, body);
    }
    /// Must succeed. Returns the results.
    template <class Body = uint8_t> Body command(uint8_t opcode, uint32_t object, Body body = {}) {
        require_ok(opcode, try_command(opcode, object, body));
        return body;
    }

    [[nodiscard]] std::span<std::byte> memory() const { return memory_; }
    std::span<std::byte> allocate(size_t size);
    [[nodiscard]] uint64_t address_of(const void* pointer) const;
    Queue make_queue(uint8_t log_depth, uint8_t log_stride);

    /// Its pages go on for `margin` bytes, less than one, on each side.
    Region make_region(size_t size, uint32_t access = all_access, uint32_t domain = pd,
                       uint32_t margin = 0);
    uint32_t make_key(weft_create_key request);
    Cq make_cq(uint8_t log_depth = 10);
    Srq make_srq(weft_create_srq request = {.pd = pd});
    Qp make_qp(weft_qp_type type, const Cq& cq, weft_create_qp request = {});
    weft_qp_attr query(const Qp& qp) { return command<weft_qp_attr>(WEFT_CMD_QUERY_QP, qp.number); }
    void set_state(const Qp& qp, weft_qp_state state);
    /// From RESET to RTS.
    void connect(const Qp& qp, weft_qp_attr attributes);

    void post(Qp& qp, Send send);
    static void post_receive(Queue& queue, const std::vector<weft_sge>& sges, uint16_t tag = 0);
    void ring(uint16_t bell, uint32_t context = 0);
    static std::vector<weft_cqe> poll(Cq& cq);
    /// The types of the events since the last call, each with its object.
    std::vector<std::pair<int, uint32_t>> events();

    hca::Adapter& adapter;
    hca::Function function{adapter};
    hca::Host& host = function.host;
    Queue event_queue;
    unsigned interrupts = 0;
    uint8_t log_queue_depth = 9;    ///< of the QPs that it makes
    bool rings_for_commands = true; ///< if not, the HCA is given one look round instead

  private:
    struct alignas(4096) Page {
        std::array<std::byte, 4096> bytes;
    };

    weft_cmd_status execute(uint8_t opcode, uint32_t object, std::span<std::byte> body);
    static void require_ok(uint8_t opcode, weft_cmd_status status);

    std::unique_ptr<Page, decltype(&std::free)> pages_;
    std::span<std::byte> memory_;
    std::vector<Page> doorbell_pages_{4};
    size_t allocated_ = 0;
    Queue commands_;
    uint32_t next_number_ = WEFT_FIRST_QPN;
};

} // namespace weft::test
