// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Counts the firmware's allocations and system calls while it carries every kind of message.
#include "support/network.hpp"

#include <benchmark/benchmark.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace {

uint64_t allocations = 0;

} // namespace

[[gnu::noinline]] void* operator new(size_t size) {
    ++allocations;
    return std::malloc(size);
}
[[gnu::noinline]] void* operator new(size_t size, std::align_val_t alignment) {
    ++allocations;
    return std::aligned_alloc(static_cast<size_t>(alignment), size);
}
[[gnu::noinline]] void operator delete(void* pointer) noexcept { std::free(pointer); }
[[gnu::noinline]] void operator delete(void* pointer, size_t /*size*/) noexcept {
    std::free(pointer);
}

namespace weft::test {
namespace {

/// Two hosts send to a third, by RC, UC and UD. On cables with a rate, packets wait for credit.
class Incast {
  public:
    explicit Incast(bool congested) : net_(congested ? "star:3,rate=10G" : "star:3") {
        net_.sweep();
        for (const weft_qp_type type : {WEFT_QP_RC, WEFT_QP_UC, WEFT_QP_UD}) {
            connect(hosts_[1], type);
            connect(hosts_[2], type);
        }
    }

    /// Returns how often the firmware allocated, as opposed to the drivers.
    uint64_t exchange() {
        for (Connection& each : connections_) {
            const uint32_t length = each.type == WEFT_QP_UD ? 4096 : 200'000;
            Driver::post_receive(each.far.receives, {sink_.region.sge(0, region_size)});
            post(each, WEFT_OP_SEND, length);
            if (each.type == WEFT_QP_RC) {
                post(each, WEFT_OP_WRITE, length);
                post(each, WEFT_OP_READ, length);
                post(each, WEFT_OP_FETCH_ADD, 8);
            }
        }
        const uint64_t before = allocations;
        for (Host& host : hosts_) {
            host.driver.function.poll(net_.now);
        }
        net_.run(10ms);
        const uint64_t made = allocations - before;
        for (Host& host : hosts_) {
            const auto completions = Driver::poll(host.cq);
            if (std::ranges::count(completions, WEFT_WC_SUCCESS, &weft_cqe::status) != 6) {
                std::abort();
            }
        }
        return made;
    }

  private:
    static constexpr uint32_t region_size = 1 << 18;

    struct Host {
        Host(Network& net, const std::string& name)
            : driver(net.add_driver(name, 8 << 20)), lid(raw(net.lid(name))) {}
        Driver& driver;
        uint16_t lid;
        Cq cq = driver.make_cq();
        Region region = driver.make_region(region_size);
    };

    struct Connection {
        Host* host;
        weft_qp_type type;
        Qp near;
        Qp far;
    };

    void connect(Host& host, weft_qp_type type) {
        const Qp near = host.driver.make_qp(type, host.cq);
        const Qp far = sink_.driver.make_qp(type, sink_.cq);
        const auto path = [](const Host& to, const Qp& peer) {
            return weft_qp_attr{.path = {.dlid = to.lid, .port = 1},
                                .access = all_access,
                                .remote_qpn = peer.number,
                                .mtu = raw(Mtu::b4096),
                                .timeout = 14,
                                .read_depth = 4,
                                .responder_depth = 4};
        };
        host.driver.connect(near, path(sink_, far));
        sink_.driver.connect(far, path(host, near));
        connections_.push_back({&host, type, near, far});
    }

    void post(Connection& on, weft_opcode opcode, uint32_t length) const {
        Send send{.wqe = {.opcode = static_cast<uint8_t>(opcode),
                          .flags = WEFT_SEND_SIGNALED,
                          .remote_addr = sink_.region.address,
                          .rkey = sink_.region.key},
                  .sges = {on.host->region.sge(0, length)}};
        if (on.type == WEFT_QP_UD) {
            send.wqe.qkey = 0;
            send.wqe.remote_qpn = on.far.number;
            send.with(weft_address{.dlid = sink_.lid, .port = 1});
        } else if (opcode == WEFT_OP_FETCH_ADD) {
            send.with(weft_atomic_segment{.swap_add = 1});
        }
        on.host->driver.post(on.near, send);
    }

    Network net_;
    std::array<Host, 3> hosts_{{{net_, "node1"}, {net_, "node2"}, {net_, "node3"}}};
    Host& sink_ = hosts_[0];
    std::vector<Connection> connections_;
};

/// From here on, the kernel kills the process at any system call but exit.
bool forbid_system_calls() {
    std::array<sock_filter, 4> rules{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    }};
    const sock_fprog filter{rules.size(), rules.data()};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

void frugality(benchmark::State& state) {
    Incast incast{state.range(0) != 0};
    const auto exchange = [&incast] {
        uint64_t made = 0;
        for (int round = 0; round < 200; ++round) {
            made += incast.exchange();
        }
        return static_cast<double>(made);
    };
    exchange(); // fills the pool of packets
    for ([[maybe_unused]] auto iteration : state) {
        state.counters["allocations"] = exchange();
        const pid_t child = fork();
        if (child == 0) {
            const bool forbidden = forbid_system_calls();
            exchange();
            syscall(SYS_exit, forbidden ? 0 : 1);
        }
        int status = 0;
        state.counters["system_calls"] =
            child < 0 || waitpid(child, &status, 0) != child || status != 0 ? 1 : 0;
    }
}
BENCHMARK(frugality)->Arg(0)->Arg(1)->Iterations(1);

} // namespace
} // namespace weft::test
