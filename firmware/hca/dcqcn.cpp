// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/dcqcn.hpp"

#include "hca/egress.hpp"

#include <cmath>

namespace weft::hca {
namespace {

constexpr double gain = 1.0 / 16;
constexpr double least_rate = 1.0 / 1024;
constexpr uint64_t batch = 1 << 20;
constexpr unsigned steps_of_recovery = 5;
constexpr double additive_step = 1.0 / 200;
constexpr double hyper_step = 1.0 / 50;

/// Stretches a time meant for 40 Gb/s and above, so it spans as many packets on a slower link.
link::Time scaled(std::chrono::microseconds time, const link::Port& port) {
    constexpr uint64_t usual_rate = 40'000'000'000;
    return time * std::max<uint64_t>(usual_rate / port.bits_per_second(), 1);
}

} // namespace

link::Time Dcqcn::notification_interval(const link::Port& port) {
    return scaled(std::chrono::microseconds{50}, port);
}

Dcqcn::Dcqcn(Egress& egress, unsigned sl)
    : Throttle(egress, sl), period_(scaled(std::chrono::microseconds{55}, egress.port())) {}

bool Dcqcn::is_slowing() {
    catch_up();
    return rate_ < 1;
}

bool Dcqcn::slow_down() {
    catch_up();
    target_ = rate_;
    rate_ = std::max(rate_ * (1 - (alpha_ / 2)), least_rate);
    alpha_ = ((1 - gain) * alpha_) + gain;
    last_period_ = now();
    periods_ = batches_ = 0;
    bytes_ = 0;
    return false;
}

/// Elapsed periods are applied on demand, not by a timer, so an idle flow costs nothing.
void Dcqcn::catch_up() {
    int64_t periods = (now() - last_period_) / period_;
    if (periods == 0) {
        return;
    }
    last_period_ += periods * period_;
    alpha_ *= std::pow(1 - gain, periods);
    for (; periods != 0 && rate_ < 1; --periods) {
        ++periods_;
        speed_up();
    }
}

void Dcqcn::speed_up() {
    if (std::min(periods_, batches_) > steps_of_recovery) {
        target_ += hyper_step;
    } else if (std::max(periods_, batches_) > steps_of_recovery) {
        target_ += additive_step;
    }
    target_ = std::min(target_, 1.0);
    rate_ = (rate_ + target_) / 2;
    rate_ = rate_ > 1 - least_rate ? 1 : rate_;
}

uint64_t Dcqcn::spacing(uint64_t picoseconds, uint32_t bytes) {
    bytes_ += bytes;
    if (bytes_ >= batch) {
        bytes_ -= batch;
        ++batches_;
        speed_up();
    }
    return static_cast<uint64_t>(static_cast<double>(picoseconds) / rate_);
}

} // namespace weft::hca
