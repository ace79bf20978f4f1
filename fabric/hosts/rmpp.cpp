// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/rmpp.hpp"

namespace weft::hosts {
namespace {

using wire::Mad;

/// RMPP's payload length includes the class-specific header of every segment.
constexpr uint32_t payload_offset = 36;
constexpr uint32_t payload_size = Mad::size - payload_offset;
constexpr uint32_t window = 64;
constexpr unsigned no_time_given = 31;

/// Where a segment's data starts; 0 in a class without the protocol.
size_t data_offset(const Mad& mad) {
    constexpr std::array device_classes{0x06, 0x10, 0x12};
    const wire::MadClass mad_class = mad.get(Mad::mad_class);
    if (mad_class == wire::MadClass::administration) {
        return 56;
    }
    if (has_vendor(mad_class)) {
        return 40;
    }
    return std::ranges::count(device_classes, raw(mad_class)) != 0 ? 64 : 0;
}

size_t data_size(const Mad& mad) { return Mad::size - data_offset(mad); }

Mad headers_of(const Mad& mad, wire::RmppType type, uint32_t segment) {
    Mad headers = first_mad(mad.bytes().first(data_offset(mad)));
    headers.set(Mad::rmpp_version, 1);
    headers.set(Mad::rmpp_type, type);
    headers.set(Mad::rmpp_time, no_time_given);
    headers.set(Mad::rmpp_first, false);
    headers.set(Mad::rmpp_last, false);
    headers.set(Mad::rmpp_status, 0);
    headers.set(Mad::segment, segment);
    headers.set(Mad::rmpp_length, 0);
    return headers;
}

} // namespace

bool has_rmpp(wire::MadClass mad_class) {
    return data_offset(Mad::of(mad_class, 1, wire::Method::get)) != 0;
}

bool is_rmpp(const Mad& mad) { return data_offset(mad) != 0 && mad.get(Mad::rmpp_active); }

RmppSender::RmppSender(std::span<const std::byte> message)
    : headers_(first_mad(message)),
      data_(message.subspan(std::min(data_offset(headers_), message.size()))),
      count_(std::max<size_t>((data_.size() + data_size(headers_) - 1) / data_size(headers_), 1)) {}

std::optional<Mad> RmppSender::next() {
    if (sent_ >= std::min(window_end_, count_)) {
        return std::nullopt;
    }
    const size_t room = data_size(headers_);
    const auto rest = data_.subspan(sent_ * room);
    Mad segment = headers_of(headers_, wire::RmppType::data, ++sent_);
    std::ranges::copy(rest.first(std::min(rest.size(), room)), segment.bytes().last(room).begin());
    const size_t padding = (count_ * room) - data_.size();
    if (sent_ == 1) {
        segment.set(Mad::rmpp_first, true);
        segment.set(Mad::rmpp_length, (count_ * payload_size) - padding);
    }
    if (sent_ == count_) {
        segment.set(Mad::rmpp_last, true);
        segment.set(Mad::rmpp_length, payload_size - padding);
    }
    return segment;
}

bool RmppSender::acknowledge(const Mad& ack) {
    const uint32_t segment = ack.get(Mad::segment);
    const uint32_t window_end = ack.get(Mad::window_end);
    if (segment < acknowledged_ || segment > std::min(count_, window_end_) ||
        window_end < segment) {
        return false;
    }
    const bool news = segment > acknowledged_ || window_end > window_end_;
    acknowledged_ = segment;
    sent_ = std::max(sent_, segment);
    window_end_ = std::max(window_end_, window_end);
    return news;
}

std::optional<Mad> RmppReceiver::receive(const Mad& segment) {
    const uint32_t number = segment.get(Mad::segment);
    const bool is_repeated = number <= received_;
    if (number == received_ + 1 && !done_ && segment.get(Mad::rmpp_first) == (number == 1)) {
        done_ = segment.get(Mad::rmpp_last);
        const size_t start = ++received_ == 1 ? 0 : data_offset(segment);
        const size_t end =
            done_ ? std::clamp<size_t>(size_t{payload_offset} + segment.get(Mad::rmpp_length),
                                       data_offset(segment), Mad::size)
                  : Mad::size;
        message.insert(message.end(), segment.bytes().begin() + start,
                       segment.bytes().begin() + end);
    }
    if (!is_repeated && !done_ && received_ != window_end_) {
        return std::nullopt;
    }
    window_end_ += received_ == window_end_ ? window : 0;
    Mad ack = headers_of(segment, wire::RmppType::ack, received_);
    ack.set(Mad::responds, !segment.get(Mad::responds));
    ack.set(Mad::window_end, window_end_);
    return ack;
}

} // namespace weft::hosts
