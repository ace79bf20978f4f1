// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/shards.hpp"

#include "base/archive.hpp"
#include "network/survey.hpp"

#include <boost/scope/defer.hpp>

namespace weft::fabric {

using link::Time;

namespace {

struct SurveyWanted {
    uint64_t after = 0; ///< that many
};

std::optional<Time> as_optional(Time due) {
    return due == Time::max() ? std::nullopt : std::optional{due};
}

void take_turn(Shard& shard, Time now) {
    shard.scheduler.run_turn(now);
    shard.load = ((3 * shard.load) + shard.scheduler.injected()) / 4;
}

} // namespace

Shards::Shards(Division how) : division(how), shards_(how.shards) {
    for (Shard& shard : shards_) {
        shard.to_shards = Outbox{how.shards};
        shard.to_ranks = Outbox{how.ranks};
        if (how.shards * how.ranks > 1) {
            shard.scheduler.slow_motion().ask_for_survey = [this, &shard] {
                shard.news.add(0, SurveyWanted{surveys_});
            };
        }
    }
    survey_requests_ = listen<SurveyWanted>([this](SurveyWanted request) {
        if (request.after == surveys_) {
            ++surveys_;
            survey_all(*this);
        }
    });
    if (how.shards > 1) {
        team_.emplace(how.shards, [this](unsigned index) { run_in_team(index); });
    }
}

void Shards::advance_clock(Time now) {
    for (Shard& shard : shards_) {
        shard.scheduler.advance_clock(now);
    }
}

bool Shards::has_news() const {
    return std::ranges::any_of(shards_, [](const Shard& each) { return !each.news.bytes.empty(); });
}

bool Shards::has_work() const {
    const bool is_joined = division.ranks == 1 || ranks_ != nullptr;
    return std::ranges::any_of(shards_, [&](const Shard& each) {
        return each.scheduler.has_work() || !each.to_shards.empty() ||
               (is_joined &&
                (!each.to_ranks.empty() || (!each.news.bytes.empty() && !has_sent_bulletins_)));
    });
}

Time Shards::own_next_due() {
    Time due = Time::max();
    for (Shard& shard : shards_) {
        due = std::min({due, shard.scheduler.next_due(), shard.to_shards.earliest()});
    }
    return due;
}

Time Shards::next_due() {
    if (is_virtual_ && ranks_ != nullptr) {
        return agreed_due_;
    }
    if (is_virtual_) {
        return has_news() ? now() : own_next_due();
    }
    const Time due = has_work() ? now() : own_next_due();
    for (Shard& shard : shards_) { // so that all of them discount the same stalls
        shard.scheduler.expect_turn_at(due);
    }
    return due;
}

void Shards::post_mail() {
    for (Shard& shard : shards_) {
        shard.to_shards.post();
    }
}

void Shards::take_mail(uint32_t index) {
    for (Shard& sender : shards_) {
        hear(sender.to_shards.take(index));
    }
}

void Shards::run_shard(uint32_t index) {
    Shard& shard = shards_[index];
    link::Scheduler& scheduler = shard.scheduler;
    take_mail(index);
    take_turn(shard, scheduler.now());
    if (!is_virtual_) {
        return;
    }
    for (Time due{}; scheduler.now() < last_ && (due = scheduler.next_due()) <= last_;) {
        take_turn(shard, due);
    }
    auto& foreseen = shard.foreseen_news;
    while (!foreseen.empty() && foreseen.top() <= last_) {
        foreseen.pop();
    }
    shard.quiet_until =
        std::min(scheduler.next_timer(), foreseen.empty() ? Time::max() : foreseen.top());
}

/// A thread that is busy and has nothing to tell takes more turns, so that it meets the others less
/// often. It does its share, and up to as much again rather than wait for one that is slower.
void Shards::run_in_team(uint32_t index) {
    constexpr unsigned share = 2048; // packets
    constexpr unsigned least_for_a_turn = 16;
    Shard& shard = shards_[index];
    link::Scheduler& scheduler = shard.scheduler;
    unsigned packets = 0;
    const auto take_another = [&] {
        take_turn(shard, scheduler.now());
        packets += std::max(scheduler.injected(), least_for_a_turn);
    };
    const auto may_go_on = [&] {
        return !is_virtual_ && scheduler.has_work() && shard.news.bytes.empty() &&
               shard.to_shards.empty() && shard.to_ranks.empty();
    };
    run_shard(index);
    if (!may_go_on()) {
        return;
    }
    {
        ++behind_;
        const boost::scope::defer_guard done{[this] { --behind_; }};
        while (packets < share && may_go_on()) {
            take_another();
        }
    }
    while (behind_ != 0 && packets < 2 * share && may_go_on()) {
        take_another();
    }
}

/// Whether the shard's next turn is worth a thread.
bool Shards::is_loaded(uint32_t index, Time now) {
    constexpr size_t weight_of_an_event = 16; // a packet in real time is mostly in a train
    link::Scheduler& scheduler = shards_[index].scheduler;
    if (is_virtual_) {
        const size_t turns = (last_ - now).count() + 1;
        return weight_of_an_event * turns * scheduler.calendar().count_at(now) >=
               division.least_load;
    }
    size_t load = scheduler.has_work() ? shards_[index].load : 0;
    for (const Shard& sender : shards_) {
        load += sender.to_shards.size_for(index) / wire::Payload::capacity;
    }
    return load >= division.least_load;
}

void Shards::run_shards(Time now) {
    post_mail();
    unsigned loaded = 0;
    for (uint32_t index = 0; index < division.shards && loaded < 2; ++index) {
        loaded += is_loaded(index, now) ? 1 : 0;
    }
    if (team_ && loaded == 2) {
        team_->run();
        return;
    }
    for (uint32_t index = 0; index < division.shards; ++index) {
        run_shard(index);
    }
}

/// Brings the shards to the time of the one that has gone furthest.
void Shards::catch_up() {
    Time latest = now();
    quiet_until_ = Time::max();
    for (const Shard& shard : shards_) {
        latest = std::max(latest, shard.scheduler.now());
        quiet_until_ = std::min(quiet_until_, shard.quiet_until);
    }
    advance_clock(latest);
}

std::optional<Time> Shards::run_turn(Time now, Time last) {
    if (Shard& only = shards_.front(); !team_ && division.ranks == 1 && only.news.bytes.empty()) {
        const std::optional<Time> due = only.scheduler.run_turn(now);
        if (only.news.bytes.empty()) {
            return due;
        }
        tell_news();
        return as_optional(next_due());
    }
    advance_clock(now);
    if (ranks_ == nullptr) {
        spread_news();
    }
    last_ = std::max(now, std::min(last, quiet_until_));
    run_shards(now);
    if (is_virtual_) {
        catch_up();
    }
    if (is_virtual_ && ranks_ != nullptr) {
        send_bulletins();
        take_bulletins();
    } else {
        send_mail();
        spread_news();
    }
    return as_optional(next_due());
}

void Shards::settle() {
    for (Shard& shard : shards_) {
        shard.scheduler.packets().settle_all();
        shard.scheduler.land_writes();
    }
}

void Shards::shrink() {
    for (Shard& shard : shards_) {
        shard.scheduler.packets().shrink();
        shard.to_shards.shrink();
        shard.to_ranks.shrink();
    }
}

void Shards::send_mail() {
    for (Shard& shard : shards_) {
        if (ranks_ == nullptr || shard.to_ranks.empty()) {
            continue;
        }
        shard.to_ranks.post();
        for (uint32_t rank = 0; rank < division.ranks; ++rank) {
            if (const auto mail = shard.to_ranks.take(rank); !mail.empty()) {
                ranks_->send_mail(rank, mail);
            }
        }
    }
}

void Shards::gather_news() {
    for (Shard& shard : shards_) {
        gathered_.bytes += shard.news.bytes;
        shard.news.bytes.clear();
    }
}

/// In virtual time a bulletin carries the mail, so that it is read at the same point on every run.
void Shards::send_bulletins() {
    Bulletin bulletin{shards_.front().scheduler.running_time(), own_next_due(), quiet_until_, 0};
    gather_news();
    for (Shard& shard : shards_) {
        bulletin.due = std::min(bulletin.due, shard.to_ranks.earliest());
        if (is_virtual_) {
            shard.to_ranks.post();
        }
    }
    bulletin.news_size = gathered_.bytes.size();
    agreed_due_ = bulletin.due;
    time_of_news_ = bulletin.running_time;
    for (uint32_t rank = 0; rank < division.ranks; ++rank) {
        std::string text{reinterpret_cast<const char*>(&bulletin), sizeof bulletin};
        text += gathered_.bytes;
        for (Shard& shard : shards_) {
            const auto mail = shard.to_ranks.take(rank);
            text.append(reinterpret_cast<const char*>(mail.data()), mail.size());
        }
        if (rank != division.rank) {
            ranks_->send(rank, text);
        }
    }
    has_sent_bulletins_ = true;
}

void Shards::take_bulletins() {
    has_sent_bulletins_ = false;
    const std::string own = std::exchange(gathered_.bytes, {});
    for (uint32_t rank = 0; rank < division.ranks; ++rank) {
        if (rank == division.rank) {
            gathered_.bytes += own;
            continue;
        }
        const std::string text = ranks_->take(rank);
        Bulletin bulletin{};
        std::memcpy(&bulletin, text.data(), sizeof bulletin);
        gathered_.bytes.append(text, sizeof bulletin, bulletin.news_size);
        agreed_due_ = std::min(agreed_due_, bulletin.due);
        quiet_until_ = std::min(quiet_until_, bulletin.quiet_until);
        if (is_virtual_ && bulletin.running_time > time_of_news_) {
            advance_clock(time_of_news_ = bulletin.running_time);
        } else if (!is_virtual_ && rank == 0) {
            time_of_news_ = bulletin.running_time;
        }
        hear(as_bytes(std::span{text}).subspan(sizeof bulletin + bulletin.news_size));
        settle();
    }
    agreed_due_ = gathered_.bytes.empty() ? agreed_due_ : now(); // listeners may make work
    gathered_.tell(listeners_, is_virtual_);
}

void Shards::tell_news() {
    gather_news();
    time_of_news_ = shards_.front().scheduler.running_time();
    gathered_.tell(listeners_, is_virtual_);
}

/// Any rank that has news starts a round, and the others answer with theirs.
void Shards::spread_news() {
    if (division.ranks == 1) {
        if (has_news()) {
            tell_news();
        }
        return;
    }
    while (ranks_ != nullptr) {
        uint32_t bulletins = 0;
        for (uint32_t rank = 0; rank < division.ranks; ++rank) {
            bulletins += rank != division.rank && ranks_->has_value(rank) ? 1 : 0;
        }
        if (!has_sent_bulletins_ && (bulletins != 0 || has_news())) {
            send_bulletins();
        }
        if (bulletins != division.ranks - 1) {
            return;
        }
        take_bulletins();
        after_news();
    }
}

/// The first round carries the changes, and the second the news of their effects.
void Shards::synchronize() {
    for (unsigned round = 0; round < 2; ++round) {
        post_mail();
        for (uint32_t index = 0; index < division.shards; ++index) {
            take_mail(index);
        }
        settle();
        if (ranks_ != nullptr) {
            if (!is_virtual_) {
                send_mail();
            }
            send_bulletins();
            take_bulletins();
        } else if (division.ranks == 1) {
            tell_news();
        }
    }
}

void Shards::start_virtual_time() {
    synchronize();
    Time start = now();
    if (ranks_ != nullptr) {
        for (std::string& theirs : ranks_->gather([&] { return pack(start); })) {
            start = std::max(start, unpack<Time>(std::move(theirs)));
        }
    }
    is_virtual_ = true;
    agreed_due_ = start;
    for (Shard& shard : shards_) {
        shard.scheduler.lift_limits(start);
    }
}

} // namespace weft::fabric
