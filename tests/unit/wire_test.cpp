// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Layouts against bytes worked out from the specification's figures, and PSN arithmetic.
#include "wire/attributes.hpp"
#include "wire/codes.hpp"
#include "wire/crc.hpp"
#include "wire/frame.hpp"

#include <boost/crc.hpp>
#include <gmock/gmock.h>
#include <random>

namespace weft::wire {
namespace {

using testing::ElementsAre;

std::vector<int> numbers(std::span<const std::byte> bytes) {
    std::vector<int> result;
    std::ranges::transform(bytes, std::back_inserter(result), std::to_integer<int>);
    return result;
}

/// The values of the specification's worked example of a local packet.
Headers example_headers() {
    Headers headers;
    const auto fill = [](auto& header, std::initializer_list<int> bytes) {
        std::ranges::transform(bytes, header.bytes().begin(),
                               [](int byte) { return static_cast<std::byte>(byte); });
    };
    fill(headers.lrh, {0x70, 0x12, 0x37, 0x5c, 0x00, 0x0e, 0x17, 0xd2});
    fill(headers.bth, {0x0a, 0x20, 0x24, 0x87, 0x00, 0x87, 0xb1, 0xb3, 0x00, 0x0d, 0xec, 0x2a});
    fill(headers.reth,
         {0x01, 0x71, 0x0a, 0x1c, 0x01, 0x5d, 0x40, 0x02, 0x38, 0xf2, 0x7a, 0x05, 0, 0, 0, 0x0e});
    return headers;
}

/// The ICRC's bytes and the VCRC's.
std::pair<std::vector<int>, std::vector<int>> crcs_of(const Headers& headers) {
    constexpr std::array<uint8_t, 14> data{0xbb, 0x88, 0x4d, 0x85, 0xfd, 0x5c, 0xfb,
                                           0xa4, 0x72, 0x8b, 0xc0, 0x69, 0x0e, 0xd4};
    Payload payload;
    payload.borrow(as_bytes(std::span{data}));
    const Frame frame{headers, payload};
    return {numbers(frame.bytes().last(6).first(4)), numbers(frame.bytes().last(2))};
}

TEST(Wire, CrcsAreTheSpecifications) {
    EXPECT_THAT(crcs_of(example_headers()),
                testing::Pair(ElementsAre(0x96, 0x25, 0xb7, 0x5a), ElementsAre(0x45, 0xfa)));
}

TEST(Wire, TheVariantCrcIsTheSameAtEveryLengthAsBitByBit) {
    std::vector<std::byte> bytes;
    boost::crc_basic<16> reference{0x100b, 0xffff, 0xffff, true, true};
    for (std::minstd_rand random; bytes.size() < 1100;) {
        reference.process_byte(
            std::to_integer<uint8_t>(bytes.emplace_back(static_cast<std::byte>(random()))));
        ASSERT_EQ(variant_crc(bytes), reference.checksum()) << bytes.size();
    }
}

TEST(Wire, OnlyTheVariantCrcSeesWhatMayChangeOnTheWay) {
    const auto changes = [](bool global, auto change) {
        Headers headers = example_headers();
        headers.lrh.set(Lrh::next_header, global ? NextHeader::grh : NextHeader::bth);
        const auto before = crcs_of(headers);
        change(headers);
        EXPECT_NE(crcs_of(headers).second, before.second);
        return crcs_of(headers).first != before.first;
    };
    EXPECT_FALSE(changes(false, [](Headers& h) { h.lrh.set(Lrh::vl, 1); }));
    EXPECT_TRUE(changes(false, [](Headers& h) { h.lrh.set(Lrh::dlid, Lid{1}); }));
    EXPECT_FALSE(changes(true, [](Headers& h) { h.lrh.set(Lrh::dlid, Lid{1}); }));
    EXPECT_FALSE(changes(true, [](Headers& h) { h.grh.set(Grh::hop_limit, 1); }));
    EXPECT_TRUE(changes(true, [](Headers& h) { h.grh.set(Grh::dgid_id, 1); }));
}

TEST(Wire, HeadersOfAWriteAreTheSpecifications) {
    Headers headers;
    headers.lrh.set(Lrh::vl, 3);
    headers.lrh.set(Lrh::sl, 5);
    headers.lrh.set(Lrh::next_header, NextHeader::bth);
    headers.lrh.set(Lrh::dlid, Lid{0x1234});
    headers.lrh.set(Lrh::slid, Lid{0x0056});
    headers.bth.set(Bth::opcode, opcode(Service::rc, Operation::write_only));
    headers.bth.set(Bth::migrated, true);
    headers.bth.set(Bth::pkey, PKey::full_default);
    headers.bth.set(Bth::destination, Qpn{0xabcdef});
    headers.bth.set(Bth::ack_request, true);
    headers.bth.set(Bth::psn, Psn{0x010203});
    headers.reth.set(Reth::address, 0x1122334455667788);
    headers.reth.set(Reth::key, Key{0x99aabbcc});
    headers.reth.set(Reth::length, 5);
    headers.set_lengths(5);

    // 8 + 12 + 16 of headers, 5 + 3 of payload and 4 of ICRC make 12 words.
    EXPECT_THAT(numbers(headers.lrh.bytes()), ElementsAre(0x30, 0x52, 0x12, 0x34, 0, 12, 0, 0x56));
    EXPECT_THAT(numbers(headers.bth.bytes()),
                ElementsAre(0x0a, 0x70, 0xff, 0xff, 0, 0xab, 0xcd, 0xef, 0x80, 1, 2, 3));
    EXPECT_THAT(numbers(headers.reth.bytes()),
                ElementsAre(0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc,
                            0, 0, 0, 5));
}

TEST(Wire, AGrhCountsWhatFollowsIt) {
    Headers headers;
    headers.lrh.set(Lrh::next_header, NextHeader::grh);
    headers.bth.set(Bth::opcode, opcode(Service::ud, Operation::send_only));
    headers.set_lengths(256);
    EXPECT_EQ(raw(headers.opcode()), 0x64);
    EXPECT_EQ(headers.grh.get(Grh::payload_length), 12 + 8 + 256 + 4);
    EXPECT_EQ(headers.lrh.get(Lrh::words), (8 + 40 + 12 + 8 + 256 + 4) / 4);
}

TEST(Wire, ASetChangesOnlyItsField) {
    PortInfo info;
    std::ranges::fill(info.bytes(), std::byte{0xff});
    info.set(PortInfo::lmc, 2);
    EXPECT_THAT(numbers(info.bytes().subspan(33, 3)), ElementsAre(0xff, 0xfa, 0xff));
    info.set(PortInfo::lmc, 0xf8); // too wide
    EXPECT_THAT(numbers(info.bytes().subspan(33, 3)), ElementsAre(0xff, 0xf8, 0xff));
}

TEST(Wire, ServicesHaveOnlyTheirOwnOpcodes) {
    EXPECT_FALSE(traits_of(opcode(Service::uc, Operation::read_request)).defined());
    EXPECT_FALSE(traits_of(opcode(Service::ud, Operation::send_first)).defined());
    EXPECT_FALSE(traits_of(Opcode{0x15}).defined());
    EXPECT_TRUE(traits_of(opcode(Service::xrc, Operation::send_only))(has_xrceth));
    EXPECT_FALSE(traits_of(opcode(Service::xrc, Operation::acknowledge))(has_xrceth));
}

TEST(Wire, PsnsWrapAtTwentyFourBits) {
    EXPECT_EQ(Psn{0xffffff} + 2, Psn{1});
    EXPECT_EQ(Psn{1} - Psn{0xffffff}, 2);
    EXPECT_TRUE(is_before(Psn{0xffffff}, Psn{0}));
    EXPECT_TRUE(is_before(Psn{0}, Psn{0x800000}));
    EXPECT_FALSE(is_before(Psn{0}, Psn{0x800001}));
    EXPECT_FALSE(is_before(Psn{5}, Psn{5}));
    EXPECT_EQ(packets_for(max_message, Mtu::b256), 0x800000);
}

TEST(Wire, TwoLimitedMembersCannotTalk) {
    EXPECT_TRUE(may_talk(PKey{0x8001}, PKey{0x0001}));
    EXPECT_FALSE(may_talk(PKey{0x0001}, PKey{0x0001}));
    EXPECT_FALSE(may_talk(PKey{0x8001}, PKey{0x8002}));
    EXPECT_FALSE(may_talk(PKey{0x8000}, PKey{0x8000}));
}

TEST(Wire, CreditCodesRoundDown) {
    EXPECT_EQ(credit_code(0), 0);
    EXPECT_EQ(receive_credits.at(credit_code(5)), 4);
    EXPECT_EQ(credit_code(1 << 20), 30);
}

} // namespace
} // namespace weft::wire
