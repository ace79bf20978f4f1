// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/capture.hpp"

#include "wire/frame.hpp"

#include <boost/endian/arithmetic.hpp>

namespace weft::daemon {
namespace {

using namespace std::chrono_literals;
namespace endian = boost::endian;

constexpr size_t backlog_to_wait_at = 4 << 20;
constexpr size_t backlog_to_drop_at = 64 << 20;

struct PcapHeading {
    uint32_t magic = 0xa1b23c4d; ///< the magic number for nanosecond timestamps
    uint16_t major = 2;
    uint16_t minor = 4;
    std::array<uint32_t, 2> unused{};
    uint32_t snap_length = 65535;
    uint32_t link_type;
};

constexpr uint32_t ethernet_link_type = 1;
constexpr uint32_t erf_link_type = 197;

struct PcapRecord {
    uint32_t seconds;
    uint32_t nanoseconds;
    uint32_t stored_length;
    uint32_t length;
};

struct ErfRecord {
    endian::little_uint32_t fraction; ///< of a second, in 2^-32
    endian::little_uint32_t seconds;
    uint8_t type = 21; ///< InfiniBand
    uint8_t flags;
    endian::big_uint16_t stored_length;
    endian::big_uint16_t lost = 0;
    endian::big_uint16_t length;
};

template <class T> std::span<const std::byte> bytes_of(const T& value) {
    return as_bytes(std::span{&value, 1});
}

} // namespace

Capture::Capture(std::unique_ptr<Reader> reader, management::Node& node, unsigned port,
                 Limits limits)
    : scheduler_(node.scheduler()), limits_(limits),
      epoch_(std::chrono::system_clock::now().time_since_epoch() - scheduler_.now()),
      is_ethernet_(node.port(port).is_ethernet()), reader_(std::move(reader)),
      last_read_(scheduler_.now()) {
    node.port(port).taps(link::Taps::inward).monitors.push_back(received_);
    node.port(port).taps(link::Taps::outward).monitors.push_back(sent_);
    reader_->write(
        bytes_of(PcapHeading{.link_type = is_ethernet_ ? ethernet_link_type : erf_link_type}));
}

void Capture::record(const link::Packet& packet, uint8_t interface) {
    constexpr uint8_t varying_length = 4;
    if (!reader_ || captured_ == limits_.packets) {
        return;
    }
    if (reader_->backlog() > backlog_to_drop_at) {
        ++dropped_;
        return;
    }
    const wire::Frame frame{packet, packet.payload};
    const auto length =
        static_cast<uint32_t>((is_ethernet_ ? frame.without_fcs() : frame.bytes()).size());
    const uint32_t stored = std::min(length, limits_.snap_length);
    const auto [seconds, nanoseconds] =
        std::lldiv((epoch_ + scheduler_.now()).count(), std::nano::den);
    const uint32_t erf_size = is_ethernet_ ? 0 : sizeof(ErfRecord);
    reader_->write(
        bytes_of(PcapRecord{static_cast<uint32_t>(seconds), static_cast<uint32_t>(nanoseconds),
                            erf_size + stored, erf_size + length}));
    reader_->write(
        bytes_of(ErfRecord{.fraction = static_cast<uint32_t>((nanoseconds << 32) / std::nano::den),
                           .seconds = static_cast<uint32_t>(seconds),
                           .flags = static_cast<uint8_t>(varying_length | interface),
                           .stored_length = erf_size + stored,
                           .length = length})
            .first(erf_size));
    reader_->write(frame.bytes().first(stored));
    backlog_ += sizeof(PcapRecord) + erf_size + stored;
    ++captured_;
}

void Capture::stop() { limits_.packets = captured_; }

bool Capture::flush(link::Time now) {
    if (reader_) {
        reader_->flush();
        if (std::exchange(backlog_, reader_->backlog()) > reader_->backlog() || backlog_ == 0) {
            last_read_ = now;
        }
        if (reader_->has_gone() || (captured_ == limits_.packets && backlog_ == 0)) {
            std::exchange(reader_, nullptr)->end();
            sent_.unlink();
            received_.unlink();
        }
    }
    return reader_ != nullptr;
}

/// A reader that pauses costs the fabric 20 ms at first. Before any packet is dropped, it gets long
/// enough for a slow write to a disk.
bool Capture::holds_up(link::Time now) const {
    const size_t backlog = reader_ ? reader_->backlog() : 0;
    const bool is_nearly_full = backlog > backlog_to_drop_at - backlog_to_wait_at;
    return backlog > backlog_to_wait_at && now - last_read_ < (is_nearly_full ? 1s : 20ms);
}

} // namespace weft::daemon
