// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The firmware with no guest, and the host's limits beside it. Google Benchmark does the timing.
#include "support/network.hpp"
#include "wire/crc.hpp"
#include "wire/frame.hpp"

#include <benchmark/benchmark.h>
#include <libdeflate.h>

namespace weft::test {
namespace {

using hosts::EmbeddedDriver;

/// One RC connection between the first host and the last, across that many switches.
class Writer {
  public:
    Writer(unsigned switches, uint32_t size) : net_(chain(switches)), size_(size) {
        from_.map(source_);
        to_.map(sink_);
        const EmbeddedDriver::Qp target = to_.make_target();
        from_.connect(qp_, path_to("b", target));
        to_.connect(target, path_to("a", qp_));
    }

    /// Posts that many writes, and returns when all have completed.
    void write(unsigned count) {
        struct Write {
            weft_send_wqe wqe;
            weft_sge data;
        };
        for (unsigned posted = 0; posted < count; ++posted) {
            sends_.post(Write{{.opcode = WEFT_OP_WRITE,
                               .num_sge = 1,
                               .remote_addr = sink_.address(),
                               .rkey = EmbeddedDriver::key},
                              {source_.address(), size_, EmbeddedDriver::key}});
        }
        from_.ring(qp_);
        while (count != 0) {
            net_.fabric.shards().run_turn({});
            for (; const auto completion = completions_.poll<weft_cqe>(); --count) {
                if (completion->status != WEFT_WC_SUCCESS) {
                    std::abort();
                }
            }
        }
    }

  private:
    static fabric::Topology chain(unsigned switches) {
        fabric::Topology topology;
        for (uint32_t index = 0; index < switches; ++index) {
            topology.add_switch("switch" + std::to_string(index), 2, {});
        }
        const uint32_t a = topology.add_host("a", 1, 1, {});
        const uint32_t b = topology.add_host("b", 1, 1, {});
        for (uint32_t index = 0; index <= switches; ++index) {
            topology.add_cable(index == 0 ? Network::PortId{a, 1} : Network::PortId{index - 1, 2},
                               {index == switches ? b : index, 1}, {});
        }
        return topology;
    }

    [[nodiscard]] weft_qp_attr path_to(const std::string& host, EmbeddedDriver::Qp peer) const {
        return {.path = {.dlid = raw(net_.lid(host)), .port = 1},
                .access = WEFT_ACCESS_REMOTE_WRITE,
                .remote_qpn = peer.number,
                .mtu = raw(Mtu::b4096),
                .timeout = 14};
    }

    Network net_;
    uint32_t size_;
    hosts::Buffer source_{size_};
    hosts::Buffer sink_{size_};
    hosts::Queue sends_{5, 6};
    hosts::Queue completions_{5, 6};
    EmbeddedDriver from_{net_.fabric.adapter(net_.index("a"))};
    EmbeddedDriver to_{net_.fabric.adapter(net_.index("b"))};
    EmbeddedDriver::Qp qp_ = from_.make_qp({.sends = &sends_, .completions = &completions_}, [] {});
};

/// The arguments are the switches, the size, and how many writes are posted at once.
void writes(benchmark::State& state) {
    Writer writer(state.range(0), state.range(1));
    writer.write(state.range(2));
    for ([[maybe_unused]] auto iteration : state) {
        writer.write(state.range(2));
    }
    state.SetItemsProcessed(state.iterations() * state.range(2));
    state.SetBytesProcessed(state.items_processed() * state.range(1));
}
BENCHMARK(writes)->Args({1, 8, 1})->Args({1, 8, 32})->Args({1, 1 << 20, 4})->Args({5, 1 << 20, 4});

template <class Work> void over_bytes(benchmark::State& state, size_t size, Work work) {
    const std::vector<std::byte> bytes(size, std::byte{0x5a});
    for ([[maybe_unused]] auto iteration : state) {
        benchmark::DoNotOptimize(work(std::span{bytes}));
        benchmark::ClobberMemory();
    }
    state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(size));
}

void copy(benchmark::State& state) {
    const hosts::Buffer from(state.range(0));
    const hosts::Buffer to(state.range(0));
    over_bytes(state, state.range(0), [&](std::span<const std::byte> bytes) {
        return std::memcpy(to.bytes().data(), from.bytes().data(), bytes.size());
    });
}
BENCHMARK(copy)->Arg(1 << 20);

constexpr size_t full_packet = 4116;

void library_crc(benchmark::State& state) {
    over_bytes(state, full_packet, [](std::span<const std::byte> bytes) {
        return libdeflate_crc32(0, bytes.data(), bytes.size());
    });
}
BENCHMARK(library_crc);

void invariant_crc(benchmark::State& state) { over_bytes(state, full_packet, wire::invariant_crc); }
BENCHMARK(invariant_crc);

void variant_crc(benchmark::State& state) { over_bytes(state, full_packet, wire::variant_crc); }
BENCHMARK(variant_crc);

} // namespace
} // namespace weft::test

BENCHMARK_MAIN();
