// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Any Ethernet frame at all, from an ordinary NIC or from a guest's net device, through a switch to
// an HCA that has QPs of each kind.
#include "input.hpp"
#include "network/plain_nic.hpp"
#include "support/network.hpp"
#include "wire/crc.hpp"
#include "wire/frame.hpp"

namespace weft::fuzz {
namespace {

using namespace wire;
using namespace std::chrono_literals;

constexpr std::array<Gid, 2> own_gids{gid_of_ipv4(1), Gid{1, 1}};
constexpr std::array<Gid, 2> other_gids{gid_of_ipv4(2), Gid{1, 2}};

class Target {
  public:
    Target() {
        nic_.plug_into([](std::span<const std::byte> frame) { return frame.size() % 2 == 0; });
        driver_.log_queue_depth = 2;
        for (uint16_t index = 0; index < 2; ++index) {
            weft_set_gid entry{.vlan = WEFT_NO_VLAN, .index = index};
            hca::store_gid(entry.gid, own_gids[index]);
            hca::store_mac(entry.mac, mac_);
            driver_.command(WEFT_CMD_SET_GID, 1, entry);
        }
        weft_address path{.port = 1};
        hca::store_gid(path.dgid, other_gids[0]);
        hca::store_mac(path.dmac, nic_.port(1).mac());
        for (const weft_qp_type type :
             {WEFT_QP_FRAMES, WEFT_QP_GSI, WEFT_QP_RC, WEFT_QP_UC, WEFT_QP_UD}) {
            test::Qp& qp = qps_.emplace_back(driver_.make_qp(type, cq_));
            driver_.connect(qp, {.path = path,
                                 .access = test::all_access,
                                 .qkey = 1,
                                 .mtu = raw(Mtu::b256),
                                 .responder_depth = 2});
            test::Driver::post_receive(qp.receives, {region_.sge(0, largest_frame)});
        }
    }

    void step(Input& input) {
        const std::vector<std::byte> frame = make_frame(input);
        if (input.ConsumeBool() || sends_ == 4) {
            nic_.send(frame);
        } else {
            ++sends_;
            std::ranges::copy(frame, region_.bytes.begin());
            test::Send send{{.opcode = WEFT_OP_SEND}, {region_.sge(0, frame.size())}};
            driver_.post(qps_.front(), send.with(input.spoiled(weft_address{})));
        }
        network_.run(std::chrono::microseconds{input.below(100)}, 8);
    }

  private:
    /// It is spoiled before it gets its ICRC, or after, or both.
    std::vector<std::byte> make_frame(Input& input) {
        const uint32_t version = input.below(2);
        Headers headers{};
        headers.lrh.set(Lrh::framing, Framing::roce);
        headers.ethernet.set_macs(nic_.port(1).mac(), mac_);
        headers.ethernet.set(Ethernet::type, version == 0 ? EtherType::ipv4 : EtherType::ipv6);
        headers.grh.set(Grh::version, Grh::ip_version);
        headers.grh.set(Grh::next_header, udp_protocol);
        headers.grh.set(Grh::traffic_class, input.any<uint8_t>());
        headers.grh.set_gids(other_gids[version], own_gids[version]);
        headers.bth.set(Bth::opcode, input.any<Opcode>());
        headers.bth.set(Bth::pkey, PKey::full_default);
        headers.bth.set(Bth::destination, Qpn{input.among(qps_).number});
        headers.reth.set(Reth::address, region_.address);
        headers.reth.set(Reth::key, Key{region_.key});
        headers.deth.set(Deth::qkey, QKey{1});
        Payload payload;
        payload.borrow_blank(input.below(300));
        headers.set_lengths(payload.size());
        const Frame sound{headers, payload};
        std::vector<std::byte> frame{sound.without_fcs().begin(), sound.without_fcs().end()};
        input.status_for(frame);
        const auto covered = std::span{frame}.subspan(
            addresses_size + 2, frame.size() - addresses_size - 2 - icrc_size);
        if (input.ConsumeBool() &&
            std::to_integer<unsigned>(covered[0]) >> 4 == (version == 0 ? 4 : 6)) {
            const uint32_t crc = roce_invariant_crc(covered);
            std::memcpy(&frame[frame.size() - icrc_size], &crc, sizeof crc);
        }
        if (input.below(4) == 0) {
            frame.resize(input.below(region_.bytes.size()));
        }
        return frame;
    }

    test::Network network_{test::hca_beside_nic()};
    fabric::PlainNic& nic_ = *network_.fabric.node_as<fabric::PlainNic>(2);
    Mac mac_ = network_.port("node1:1").mac();
    test::Driver& driver_ = network_.add_driver("node1", 256 << 10);
    test::Cq cq_ = driver_.make_cq(5);
    test::Region region_ = driver_.make_region(10'000);
    std::vector<test::Qp> qps_;
    unsigned sends_ = 0;
};

} // namespace

void fuzz(Input& input) {
    Target target;
    for (unsigned step = 0; step < 32 && input.has_more(); ++step) {
        target.step(input);
    }
}

} // namespace weft::fuzz
