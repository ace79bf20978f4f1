// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Two hosts on a switch, with objects of every kind and QPs that are connected. The fuzzer is the
// first. The second has a secret, in a region that no key of its QPs reaches.
#pragma once

#include "base/format.hpp"
#include "input.hpp"
#include "support/network.hpp"

#include <random>

namespace weft::fuzz {

using namespace std::chrono_literals;

constexpr uint32_t qkey = 0x1234;

struct Host {
    Host(test::Network& network, const std::string& name)
        : driver(network.add_driver(name, 384 << 10)), lid(raw(network.lid(name))) {
        // So that whatever the fuzzer finds there is the same each time.
        const std::span<std::byte> unused = driver.memory().subspan(16 << 10);
        std::memset(unused.data(), 0, unused.size());
        driver.log_queue_depth = 2;
        cq = driver.make_cq(5);
        srq = driver.make_srq({.pd = test::Driver::pd, .flags = WEFT_SRQ_XRC, .cq = cq.number});
        region = driver.make_region(20'000, test::all_access, test::Driver::pd, 100);
        const uint64_t table = driver.address_of(driver.allocate(64).data());
        keys = {region.key,
                driver.make_key({.pages = {.root = table},
                                 .pd = test::Driver::pd,
                                 .max_pages = 8,
                                 .type = WEFT_KEY_FAST}),
                driver.make_key({.pd = test::Driver::pd, .type = WEFT_KEY_WINDOW_1}),
                driver.make_key({.pd = test::Driver::pd, .type = WEFT_KEY_WINDOW_2})};
        for (const weft_qp_type type : {WEFT_QP_RC, WEFT_QP_UC, WEFT_QP_UD, WEFT_QP_XRC_INITIATOR,
                                        WEFT_QP_XRC_TARGET, WEFT_QP_SMI, WEFT_QP_GSI}) {
            const uint32_t shared = type == WEFT_QP_UC ? WEFT_QP_USE_SRQ : 0;
            qps.push_back(driver.make_qp(
                type, cq, {.srq = srq.number, .flags = shared | WEFT_QP_PRIVILEGED}));
            test::Driver::post_receive(shared != 0 ? srq : qps.back().receives,
                                       {region.sge(0, 5000)});
        }
    }

    /// Both hosts number their objects alike.
    void connect(const Host& peer) {
        for (size_t index = 0; index < qps.size(); ++index) {
            const size_t other = index == 3 || index == 4 ? 7 - index : index;
            driver.connect(qps[index], {.path = {.dlid = peer.lid, .port = 1},
                                        .access = test::all_access,
                                        .qkey = qkey,
                                        .remote_qpn = qps[other].number,
                                        .mtu = raw(Mtu::b256),
                                        .timeout = 10,
                                        .retry_count = 2,
                                        .rnr_retry = 2,
                                        .rnr_timer = 1,
                                        .read_depth = 2,
                                        .responder_depth = 2});
        }
    }

    test::Driver& driver;
    uint16_t lid;
    test::Cq cq;
    test::Srq srq;
    test::Region region;
    std::vector<uint32_t> keys;
    std::vector<test::Qp> qps;
};

class Hosts {
  public:
    Hosts() {
        std::memcpy(secret_.bytes.data(), secret.data(), secret.size());
        network.sweep();
        own.connect(other);
        other.connect(own);
    }
    Hosts(const Hosts&) = delete;
    Hosts& operator=(const Hosts&) = delete;

    ~Hosts() {
        run(20ms);
        insist(is_secret(secret_.bytes.data()), "a region has been changed without its key");
        const std::span<std::byte> ours = own.driver.memory();
        insist(!has_secret(ours), "a region has been read without its key");
    }

    void run(link::Time time) { network.run(time, 8); }

    /// A request that would succeed, before it is spoiled.
    test::Send request(Input& input) {
        constexpr std::array opcodes{WEFT_OP_WRITE,     WEFT_OP_WRITE_IMM, WEFT_OP_SEND,
                                     WEFT_OP_SEND_IMM,  WEFT_OP_READ,      WEFT_OP_COMPARE_SWAP,
                                     WEFT_OP_FETCH_ADD, WEFT_OP_LOCAL_INV, WEFT_OP_BIND,
                                     WEFT_OP_SEND_INV,  WEFT_OP_FLUSH,     WEFT_OP_ATOMIC_WRITE,
                                     WEFT_OP_REGISTER};
        const weft_opcode opcode = input.among(opcodes);
        const uint32_t key = input.among(own.keys);
        const uint64_t address = own.region.address + 4;
        const uint32_t length = input.ConsumeBool() ? input.below(5000) : 8;
        test::Send send{{.opcode = static_cast<uint8_t>(opcode),
                         .flags = WEFT_SEND_SIGNALED,
                         .invalidate_key = key,
                         .srqn = other.srq.number,
                         .remote_addr = address,
                         .rkey = key},
                        {own.region.sge(0, length)}};
        switch (opcode) {
        case WEFT_OP_COMPARE_SWAP:
        case WEFT_OP_FETCH_ADD:
            return send.with(weft_atomic_segment{1, 2});
        case WEFT_OP_FLUSH:
            send.sges.clear();
            return send.with(weft_flush_segment{.length = length, .placement = WEFT_FLUSH_GLOBAL});
        case WEFT_OP_BIND:
            return send.with(
                weft_bind_segment{address, length, key, key, own.region.key, test::all_access});
        case WEFT_OP_REGISTER:
            return send.with(weft_register_segment{.iova = address,
                                                   .length = length,
                                                   .page_list = test::Driver::base,
                                                   .key = key,
                                                   .access = test::all_access,
                                                   .page_shift = 12});
        default:
            return send;
        }
    }

    test::Network network{"star:2"};
    Host own{network, "node1"};
    Host other{network, "node2"};

  private:
    /// Not by memmem(), whose arguments the fuzzer would learn.
    [[clang::no_sanitize("coverage", "address")]] static bool
    has_secret(std::span<const std::byte> memory) {
        const auto* end =
            reinterpret_cast<const char*>(memory.data() + memory.size() - secret.size());
        for (const auto* at = reinterpret_cast<const char*>(memory.data());
             (at = static_cast<const char*>(std::memchr(at, secret[0], end - at))) != nullptr;
             ++at) {
            if (is_secret(at)) {
                return true;
            }
        }
        return false;
    }

    [[clang::no_sanitize("coverage")]] static bool is_secret(const void* bytes) {
        int difference = 0;
        for (size_t at = 0; at < secret.size(); ++at) {
            difference |= static_cast<const char*>(bytes)[at] ^ secret[at];
        }
        return difference == 0;
    }

    /// New for each process, so that the fuzzer cannot write it itself.
    static inline const std::string secret = weft::format(
        "{:x}{:x}{:x}", std::random_device{}(), std::random_device{}(), std::random_device{}());
    test::Region secret_ =
        other.driver.make_region(secret.size(), test::all_access, test::Driver::pd + 1);
};

} // namespace weft::fuzz
