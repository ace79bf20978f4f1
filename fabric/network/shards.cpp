// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/shards.hpp"

#include "base/archive.hpp"
#include "network/survey.hpp"

namespace weft::fabric {

using link::Time;

namespace {

struct SurveyWanted {
    uint64_t after = 0; ///< that many
};

std::optional<Time> as_optional(Time due) {
    return due == Time::max() ? std::nullopt : std::optional{due};
}

} // namespace

Shards::Shards(Division how) : division(how), shards_(how.shards) {
    for (Shard& shard : shards_) {
        shard.to_shards.resize(how.shards);
        shard.from_shards.resize(how.shards);
        shard.to_ranks.resize(how.ranks);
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
        team_.emplace(how.shards, [this](unsigned index) { run_shard(shards_[index], true); });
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
    const auto has_mail = [](const std::vector<Mailbag>& bags) {
        return std::ranges::any_of(bags, [](const Mailbag& bag) { return !bag.bytes.empty(); });
    };
    const bool is_joined = division.ranks == 1 || ranks_ != nullptr;
    return std::ranges::any_of(shards_, [&](const Shard& each) {
        return each.scheduler.has_work() || has_mail(each.to_shards) ||
               (is_joined &&
                (has_mail(each.to_ranks) || (!each.news.bytes.empty() && !has_sent_bulletins_)));
    });
}

Time Shards::own_next_due() {
    Time due = Time::max();
    for (Shard& shard : shards_) {
        due = std::min(due, shard.scheduler.next_due());
        for (const Mailbag& bag : shard.to_shards) {
            due = std::min(due, bag.earliest);
        }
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

void Shards::hand_over_mail() {
    for (size_t from = 0; from < shards_.size(); ++from) {
        for (size_t to = 0; to < shards_.size(); ++to) {
            if (Mailbag& bag = shards_[from].to_shards[to]; !bag.bytes.empty()) {
                std::swap(bag, shards_[to].from_shards[from]);
            }
        }
    }
}

/// A bag that is cleared keeps its bytes until it is handed back, so packets may refer to them.
void Shards::take_mail(Shard& shard) {
    for (Mailbag& bag : shard.from_shards) {
        if (!bag.bytes.empty()) {
            hear(bag.contents());
            bag.clear();
        }
    }
}

/// A thread that is busy and has nothing to tell takes a few more turns, so that it meets the
/// others less often.
void Shards::run_shard(Shard& shard, bool may_go_on) {
    constexpr unsigned most_packets = 2048;
    constexpr unsigned least_for_a_turn = 16;
    const auto is_empty = [](const Mailbag& bag) { return bag.bytes.empty(); };
    link::Scheduler& scheduler = shard.scheduler;
    take_mail(shard);
    for (unsigned packets = 0; packets < most_packets;
         packets += std::max(scheduler.injected(), least_for_a_turn)) {
        scheduler.run_turn(scheduler.now());
        if (!may_go_on || is_virtual_ || !scheduler.has_work() || !shard.news.bytes.empty() ||
            !std::ranges::all_of(shard.to_shards, is_empty) ||
            !std::ranges::all_of(shard.to_ranks, is_empty)) {
            break;
        }
    }
}

void Shards::run_shards(Time now) {
    hand_over_mail();
    const auto is_loaded = [&](Shard& shard) {
        link::Scheduler& scheduler = shard.scheduler;
        constexpr size_t weight_of_an_event = 16; // a packet in real time is mostly in a train
        const size_t recent = scheduler.has_work() ? scheduler.injected() : 0;
        size_t load =
            is_virtual_ ? weight_of_an_event * scheduler.calendar().count_at(now) : recent;
        for (const Mailbag& bag : shard.from_shards) {
            load += bag.bytes.size() / wire::Payload::capacity;
        }
        return load >= division.least_load;
    };
    if (team_ && std::ranges::count_if(shards_, is_loaded) > 1) {
        team_->run();
        return;
    }
    for (Shard& shard : shards_) {
        run_shard(shard, false);
    }
}

std::optional<Time> Shards::run_turn(Time now) {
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
    run_shards(now);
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
        for (auto* bags : {&shard.to_shards, &shard.from_shards, &shard.to_ranks}) {
            for (Mailbag& bag : *bags) {
                bag.bytes.shrink_to_fit();
            }
        }
    }
}

void Shards::send_mail() {
    for (uint32_t rank = 0; ranks_ != nullptr && rank < division.ranks; ++rank) {
        for (Shard& shard : shards_) {
            if (Mailbag& bag = shard.to_ranks[rank]; !bag.bytes.empty()) {
                ranks_->send_mail(rank, bag.contents());
                bag.clear();
            }
        }
    }
}

/// In virtual time a bulletin carries the mail, so that it is read at the same point on every run.
void Shards::send_bulletins() {
    Bulletin bulletin{shards_.front().scheduler.running_time(), own_next_due(), 0};
    for (Shard& shard : shards_) {
        gathered_.bytes += shard.news.bytes;
        shard.news.bytes.clear();
        for (const Mailbag& bag : shard.to_ranks) {
            bulletin.due = std::min(bulletin.due, bag.earliest);
        }
    }
    bulletin.news_size = gathered_.bytes.size();
    agreed_due_ = bulletin.due;
    time_of_news_ = bulletin.running_time;
    for (uint32_t rank = 0; rank < division.ranks; ++rank) {
        std::string text{reinterpret_cast<const char*>(&bulletin), sizeof bulletin};
        text += gathered_.bytes;
        for (Shard& shard : shards_) {
            if (Mailbag& bag = shard.to_ranks[rank]; is_virtual_) {
                text.append(reinterpret_cast<const char*>(bag.bytes.data()), bag.bytes.size());
                bag.clear();
            }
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
        time_of_news_ = rank == 0 ? bulletin.running_time : time_of_news_;
        hear(as_bytes(std::span{text}).subspan(sizeof bulletin + bulletin.news_size));
        settle();
    }
    agreed_due_ = gathered_.bytes.empty() ? agreed_due_ : now(); // listeners may make work
    gathered_.tell(listeners_, is_virtual_);
}

void Shards::tell_news() {
    for (Shard& shard : shards_) {
        gathered_.bytes += shard.news.bytes;
        shard.news.bytes.clear();
    }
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
        hand_over_mail();
        std::ranges::for_each(shards_, std::bind_front(&Shards::take_mail, this));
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
