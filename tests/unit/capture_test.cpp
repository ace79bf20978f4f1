// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Captures of real exchanges, as tshark sees them.
#include "base/format.hpp"
#include "daemon/captures.hpp"
#include "subnet.hpp"

#include <fcntl.h>
#include <set>
#include <sys/mman.h>
#include <sys/socket.h>

namespace weft::test {
namespace {

using namespace wire;

class Captured : public Pair {
  public:
    Captured() {
        auto [ours, theirs] = posix::socket_pair();
        stream = std::move(ours);
        capture.emplace(std::make_unique<daemon::SocketReader>(reactor, std::move(theirs)), hub(),
                        2, daemon::Capture::Limits{65535, UINT64_MAX});
        // tshark guesses what a payload is from its first bytes, and would complain of a wrong
        // guess.
        std::ranges::fill(from.region.bytes, std::byte{'w'});
        std::ranges::fill(to.region.bytes, std::byte{'w'});
    }

    void exercise(weft_qp_type type, std::initializer_list<weft_opcode> opcodes) {
        const bool is_xrc = type == WEFT_QP_XRC_INITIATOR;
        from.qp = a.make_qp(type, from.cq);
        to.qp = b.make_qp(is_xrc ? WEFT_QP_XRC_TARGET : type, to.cq, {.flags = WEFT_QP_PRIVILEGED});
        bring_up(from, to);
        bring_up(to, from);
        Srq srq = b.make_srq({.pd = Driver::pd, .flags = WEFT_SRQ_XRC, .cq = to.cq.number});
        for (const weft_opcode opcode : opcodes) {
            for (const size_t length : {101, 3001}) { // one packet, and three
                Send send = type == WEFT_QP_UD ? datagram(length) : with_segment(opcode, length);
                send.wqe.opcode = opcode;
                send.wqe.srqn = srq.number;
                Driver::post_receive(is_xrc ? srq : to.qp.receives, {to.region.sge(0, 4096)});
                ASSERT_THAT(perform(send), succeeded()) << "type " << type << ", opcode " << opcode;
                save();
            }
        }
    }

    /// A line for each packet, with these fields.
    std::vector<std::string> decode(const std::string& options) {
        save();
        // NOLINTNEXTLINE(bugprone-command-processor): the whole command is the test's own
        FILE* tshark = popen(weft::format("tshark -r /proc/{}/fd/{} -T fields {} 2>/dev/null",
                                          getpid(), file.get(), options)
                                 .c_str(),
                             "r");
        std::vector<std::string> lines;
        for (std::array<char, 256> line{}; fgets(line.data(), line.size(), tshark) != nullptr;) {
            lines.emplace_back(line.data());
        }
        EXPECT_EQ(pclose(tshark), 0);
        return lines;
    }

    posix::Reactor reactor;
    posix::Fd stream;
    posix::Fd file{memfd_create("capture", 0)};
    std::optional<daemon::Capture> capture;

  private:
    Send with_segment(weft_opcode opcode, size_t length) {
        switch (opcode) {
        case WEFT_OP_COMPARE_SWAP:
        case WEFT_OP_FETCH_ADD:
            return request(opcode, 8).with(weft_atomic_segment{});
        case WEFT_OP_ATOMIC_WRITE:
            return request(opcode, 8);
        case WEFT_OP_FLUSH:
            return Send{request(opcode, 0).wqe}.with(
                weft_flush_segment{.length = 8, .placement = WEFT_FLUSH_GLOBAL});
        default:
            Send send = request(opcode, length);
            send.wqe.invalidate_key =
                b.make_key({.pd = Driver::pd, .max_pages = 1, .type = WEFT_KEY_FAST});
            return send;
        }
    }

    void save() {
        std::array<char, 65536> part{};
        for (ssize_t size = 0; capture->flush(now),
                     (size = recv(stream.get(), part.data(), part.size(), MSG_DONTWAIT)) > 0;) {
            ASSERT_EQ(write(file.get(), part.data(), size), size);
        }
    }
};

TEST_F(Captured, TsharkDecodesEveryOpcode) {
    const auto reliable = {
        WEFT_OP_SEND, WEFT_OP_SEND_IMM,     WEFT_OP_SEND_INV,  WEFT_OP_WRITE, WEFT_OP_WRITE_IMM,
        WEFT_OP_READ, WEFT_OP_COMPARE_SWAP, WEFT_OP_FETCH_ADD, WEFT_OP_FLUSH, WEFT_OP_ATOMIC_WRITE};
    exercise(WEFT_QP_RC, reliable);
    exercise(WEFT_QP_XRC_INITIATOR, reliable);
    exercise(WEFT_QP_UC, {WEFT_OP_SEND, WEFT_OP_SEND_IMM, WEFT_OP_WRITE, WEFT_OP_WRITE_IMM});
    exercise(WEFT_QP_UD, {WEFT_OP_SEND, WEFT_OP_SEND_IMM});

    std::set<std::string> defined;
    for (unsigned code = 0; code < 256; ++code) {
        if (traits_of(static_cast<Opcode>(code)).defined()) {
            defined.insert(weft::format("{}\t\t\n", code));
        }
    }
    const auto packets = decode("-e infiniband.bth.opcode -e _ws.malformed -e _ws.expert.message");
    EXPECT_EQ(packets.size(), capture->captured());
    EXPECT_EQ(std::set(packets.begin(), packets.end()), defined);
}

TEST_F(Captured, FieldsAndDirectionsAreWhereTsharkLooks) {
    connect();
    ASSERT_THAT(perform(request(WEFT_OP_WRITE, 5)), succeeded());
    EXPECT_THAT(decode("-e erf.flags.cap -e infiniband.lrh.dlid -e infiniband.bth.psn -e "
                       "infiniband.bth.padcnt -e infiniband.reth.dmalen -e infiniband.aeth.msn"),
                testing::ElementsAre("0\t2\t16777200\t3\t5\t\n", "1\t1\t16777200\t0\t\t1\n"));
}

TEST_F(Captured, TheFabricWaitsLongerForAReaderBeforeItDrops) {
    using namespace std::chrono_literals;
    connect();
    const link::Time start = now;
    for (const auto& [mebibytes, pause] : {std::pair{8, 10ms}, {53, 900ms}}) {
        for (int count = 0; count < mebibytes * 256; ++count) {
            ASSERT_THAT(perform(request(WEFT_OP_WRITE, 3900)), succeeded());
        }
        capture->flush(start);
        EXPECT_TRUE(capture->holds_up(start + pause));
        EXPECT_FALSE(capture->holds_up(start + (3 * pause)));
    }
    EXPECT_EQ(capture->dropped(), 0);
}

} // namespace
} // namespace weft::test
