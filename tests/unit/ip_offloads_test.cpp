// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// IPoIB's offloads, against sums that are taken here byte by byte.
#include "subnet.hpp"

namespace weft::test {
namespace {

class IpOffloads : public Pair {
  public:
    static constexpr size_t ip = 4;
    static constexpr size_t transport = ip + 20;
    static constexpr size_t headers_size = transport + 20;
    static constexpr uint32_t room = 8192; ///< for each received datagram

    using View = std::span<const std::byte>;

    IpOffloads() {
        from.qp = a.make_qp(WEFT_QP_UD, from.cq);
        to.qp = b.make_qp(WEFT_QP_UD, to.cq, {.flags = WEFT_QP_CHECK_IP_CSUM});
        bring_up(from, to);
        bring_up(to, from);
        for (uint16_t tag = 0; tag < 64; ++tag) {
            Driver::post_receive(to.qp.receives, {to.region.sge(tag * room, room)}, tag);
        }
    }

    /// IPoIB, IPv4 and TCP with CWR, ACK, PSH and FIN. Both checksums are wrong.
    static std::vector<std::byte> headers(size_t data, uint8_t protocol = 6) {
        const auto length = static_cast<unsigned>(data + headers_size - ip);
        std::vector<std::byte> bytes;
        for (const unsigned word :
             {0x08000000U, 0x45000000U | length, 0xfffe4000U, 0x40001234U | (protocol << 16U),
              0x0a4e0001U, 0x0a4e00feU, 0x80001451U, 0xfffff000U, 0x01020304U, 0x5099ffffU,
              0x56780000U}) {
            for (const unsigned shift : {24, 16, 8, 0}) {
                bytes.push_back(static_cast<std::byte>(word >> shift));
            }
        }
        return bytes;
    }

    static uint32_t number(View bytes) {
        uint32_t value = 0;
        for (const std::byte each : bytes) {
            value = (value << 8) | std::to_integer<uint32_t>(each);
        }
        return value;
    }

    static uint64_t total(View bytes) {
        uint64_t sum = 0;
        for (size_t at = 0; at < bytes.size(); ++at) {
            sum += std::to_integer<uint64_t>(bytes[at]) << (at % 2 == 0 ? 8 : 0);
        }
        return sum;
    }

    static bool adds_up(View packet) {
        const View rest = packet.subspan(transport);
        const uint64_t pseudo_header =
            total(packet.subspan(ip + 12, 8)) + number(packet.subspan(ip + 9, 1)) + rest.size();
        return total(packet.subspan(ip, 20)) % 0xffff == 0 &&
               (pseudo_header + total(rest)) % 0xffff == 0;
    }

    [[nodiscard]] View received(const weft_cqe& completion) const {
        return to.region.bytes.subspan(size_t{completion.tag} * room, completion.byte_len)
            .subspan(40);
    }

    std::vector<int> send_large(size_t data, uint16_t mss, const std::vector<std::byte>& first) {
        Send send = datagram(data);
        send.wqe.opcode = WEFT_OP_LSO;
        send.wqe.mss = mss;
        send.wqe.inline_length = static_cast<uint16_t>(first.size());
        std::ranges::copy(first, from.qp.sends.entry() + 512 - WEFT_LSO_HEADERS);
        return perform(send);
    }
};

TEST_F(IpOffloads, ChecksumsAreSetOnlyWhenAskedForAndOnlyRightOnesAreVouchedFor) {
    for (const uint8_t protocol : {6, 17}) {
        for (const size_t data : {0, 1, 2, 3, 1001, 4096 - 44}) {
            const std::vector<std::byte> first = headers(data, protocol);
            std::ranges::copy(first, from.region.bytes.begin());
            for (const bool offloads : {false, true}) {
                Send send = datagram(headers_size + data);
                send.wqe.flags |= offloads ? WEFT_SEND_IP_CSUM : 0;
                ASSERT_THAT(perform(send), succeeded());
                const weft_cqe completion = Driver::poll(to.cq).at(0);
                EXPECT_EQ(adds_up(received(completion)), offloads);
                EXPECT_EQ(completion.flags, offloads ? WEFT_WC_IP_CSUM_OK : 0);
            }
            EXPECT_TRUE(std::ranges::equal(from.region.bytes.first(headers_size), first));
        }
    }
}

TEST_F(IpOffloads, WhatIsNotIpv4PassesUntouched) {
    Send send = datagram(100);
    send.wqe.flags |= WEFT_SEND_IP_CSUM;
    from.region.bytes[0] = std::byte{0x86};
    ASSERT_THAT(perform(send), succeeded());
    const weft_cqe completion = Driver::poll(to.cq).at(0);
    EXPECT_TRUE(std::ranges::equal(received(completion), from.region.bytes.first(100)));
    EXPECT_EQ(completion.flags, 0);
}

TEST_F(IpOffloads, ALargeSendArrivesAsSoundSegments) {
    constexpr size_t data = 60'001;
    constexpr uint16_t mss = 4052;
    ASSERT_THAT(send_large(data, mss, headers(data)), succeeded());
    const std::vector<weft_cqe> segments = Driver::poll(to.cq);
    ASSERT_EQ(segments.size(), 15);
    std::vector<std::byte> joined;
    for (const weft_cqe& completion : segments) {
        const View packet = received(completion);
        const unsigned index = completion.tag;
        EXPECT_TRUE(adds_up(packet));
        EXPECT_EQ(number(packet.subspan(ip + 2, 2)), packet.size() - ip);
        EXPECT_EQ(number(packet.subspan(ip + 4, 2)), (0xfffe + index) % 0x10000);
        EXPECT_EQ(number(packet.subspan(transport + 4, 4)), 0xfffff000 + (index * mss));
        EXPECT_EQ(number(packet.subspan(transport + 13, 1)),
                  0x10 | (index == 0 ? 0x80 : 0) | (index == 14 ? 0x09 : 0));
        joined.insert(joined.end(), packet.begin() + headers_size, packet.end());
    }
    EXPECT_TRUE(std::ranges::equal(joined, from.region.bytes.first(data)));
}

TEST_F(IpOffloads, AMalformedLargeSendFailsAndSendsNothing) {
    const auto fails = [&](const std::vector<int>& result, weft_wc_status status) {
        EXPECT_THAT(result, testing::ElementsAre(status));
        a.set_state(from.qp, WEFT_QPS_RTS);
    };
    fails(send_large(9000, 0, headers(9000)), WEFT_WC_LOCAL_QP_OPERATION);
    fails(send_large(9000, 4053, headers(9000)), WEFT_WC_LOCAL_LENGTH);
    fails(send_large(70'000, 1000, headers(0)), WEFT_WC_LOCAL_LENGTH);
    fails(send_large(9000, 1000, headers(9000, 17)), WEFT_WC_LOCAL_QP_OPERATION);
    fails(send_large(9000, 1000, {}), WEFT_WC_LOCAL_QP_OPERATION);
    EXPECT_THAT(Driver::poll(to.cq), testing::IsEmpty());
}

} // namespace
} // namespace weft::test
