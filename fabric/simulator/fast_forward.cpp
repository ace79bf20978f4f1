// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/fast_forward.hpp"

#include "network/lockstep.hpp"

#include <cmath>
#include <ranges>
#include <set>

namespace weft::simulator {
namespace {

/// A smaller transfer is always sent: it is cheap, and its time is mostly latency.
constexpr uint64_t least_bytes = 256 << 10;
/// Transfers begin together if they do so within this share of their time on an idle link.
constexpr double together = 0.02;
constexpr double bytes_in_first_window = 1 << 20;
/// So that a trace in which nothing repeats does not fill the memory.
constexpr size_t most_shapes = 1 << 17;

double share_of(Time part, Time whole) {
    return std::clamp(static_cast<double>(part.count()) /
                          static_cast<double>(std::max(whole, Time{1}).count()),
                      0.0, 1.0);
}

Time scaled(Time time, double factor) {
    return Time{std::llround(static_cast<double>(time.count()) * factor)};
}

void skip_share(Transfer& transfer, double share) {
    for (uint32_t lane = 0; lane < transfer.lanes(); ++lane) {
        transfer.skip(lane, std::llround(share * static_cast<double>(transfer.total(lane))));
    }
}

/// Gives transfers whose times are within 1% their mean. Their differences are the luck of a few
/// packets, and would add up with each replay, until the transfers no longer began together.
void even_out_times(std::vector<std::vector<Time>>& ends) {
    std::vector<std::pair<Time, std::vector<Time>*>> sorted;
    sorted.reserve(ends.size());
    for (std::vector<Time>& each : ends) {
        sorted.emplace_back(std::ranges::max(each), &each);
    }
    std::ranges::sort(sorted);
    for (auto first = sorted.begin(), last = first; first != sorted.end(); first = last) {
        Time sum{};
        for (; last != sorted.end() && last->first <= scaled(first->first, 1.01); ++last) {
            sum += last->first;
        }
        for (const auto& [duration, members] : std::span{first, last}) {
            for (Time& end : *members) {
                end = scaled(sum / (last - first), share_of(end, duration));
            }
        }
    }
}

} // namespace

FastForward::FastForward(Cluster& cluster, const Paths& paths, Time refill, bool may_coast)
    : cluster_(cluster), paths_(paths), refill_(refill), may_coast_(may_coast),
      bytes_a_nanosecond_(at(
          cluster.fabric(), cluster[0].end.node,
          [&] {
              return static_cast<double>(cluster.fabric().port(cluster[0].end).bits_per_second()) /
                     8e9;
          })),
      first_window_(std::llround(bytes_in_first_window / bytes_a_nanosecond_)),
      claims_(paths.size()) {}

std::shared_ptr<FastForward::Known> FastForward::known_of(const Shape& shape) {
    if (shapes_.size() == most_shapes) {
        shapes_.clear();
        records_.clear();
        durations_.clear();
    }
    std::shared_ptr<Known>& known = shapes_[shape];
    if (!known) {
        known = std::make_shared<Known>(shapes_seen_++, paths_.links_of(shape));
    }
    return known;
}

/// Zero for a transfer that is too small to replay.
Time FastForward::tolerance_of(const Shape& shape) const {
    uint64_t bytes = shape.collective ? shape.collective->bytes : shape.bytes;
    if (shape.collective && shape.collective->kind == workload::Collective::Kind::alltoall) {
        bytes *= shape.ranks.size() - 1;
    }
    return bytes < least_bytes
               ? Time{}
               : Time{std::llround(together * static_cast<double>(bytes) / bytes_a_nanosecond_)};
}

void FastForward::launch(Transfer& transfer) {
    const std::shared_ptr<Known> known = known_of(transfer.shape);
    if (known->links.empty()) {
        transfer.go();
        return;
    }
    const std::vector<Episode*> others = episodes_on(known->links);
    const Time now = cluster_.now();
    // No episode coasts while it is young, so a long transfer must not be young for long.
    Time young_until = now + std::min(tolerance_of(transfer.shape), 8 * first_window_);
    bool is_young = young_until != now && now > next_fault_;
    bool gathers = known->duration != Time{};
    for (const Episode* other : others) {
        is_young &= other->young_until.has_value();
        young_until = std::min(young_until, other->young_until.value_or(now));
        gathers &= other->state == State::gathering;
    }
    gathers &= is_young;
    for (Episode* other : others) {
        spoil(*other);
        if (!gathers) {
            wake(*other);
        }
    }

    Episode& episode = merge(others);
    episode.runs.push_back({&transfer, known, now});
    runs_[&transfer] = std::prev(episode.runs.end());
    for (const uint32_t link : known->links) {
        if (claims_[link].users++ == 0) {
            claims_[link].before = load_of(link);
        }
    }
    adopt(episode, episode.runs.back());
    if (!gathers) {
        episode.state = State::live;
        transfer.go();
    }
    if (is_young) {
        episode.young_until = young_until;
        episode.plans = std::make_shared<bool>();
        plan(episode, young_until, [this, &episode] { come_of_age(episode); });
    } else {
        watch(episode);
    }
}

void FastForward::retire(const Transfer& transfer) {
    const auto found = runs_.find(&transfer);
    if (found == runs_.end()) {
        return;
    }
    const std::list<Run>::iterator run = runs_.extract(found).mapped();
    Episode& episode = *run->episode;
    if (episode.state == State::coasting) {
        wake(episode);
    }
    for (const uint32_t link : run->known->links) {
        if (Claim& claim = claims_[link]; --claim.users == 0) {
            claim.episode = nullptr;
            if (run->recording) {
                run->recording->record.loads.emplace_back(link, growth_of(link, claim.before));
            }
        }
    }
    finish_recording(*run);
    episode.runs.erase(run);
    episode.may_split = true;
    if (episode.runs.empty()) {
        episodes_.erase(episode.self);
    } else if (episode.state == State::live) {
        watch(episode);
    }
}

void FastForward::start_afresh() {
    shapes_.clear();
    records_.clear();
    durations_.clear();
    std::vector<Episode*> all;
    for (Episode& episode : episodes_) {
        spoil(episode);
        wake(episode);
        all.push_back(&episode);
    }
    if (all.empty()) {
        return;
    }
    Episode& whole = merge(all);
    claims_.assign(claims_.size(), {});
    for (Run& run : whole.runs) {
        run.known = known_of(run.transfer->shape);
        for (const uint32_t link : run.known->links) {
            ++claims_[link].users;
        }
        adopt(whole, run);
    }
    whole.may_split = true;
    watch(whole);
}

/// Two windows fill the queues, and are too few for an episode to coast again.
void FastForward::expect_fault(Time time, Time period, Time last) {
    cluster_.after(time - (2 * first_window_) - cluster_.now(), [=, this] {
        start_afresh();
        next_fault_ = time;
        if (period != Time{} && time + period < last) {
            expect_fault(time + period, period, last);
        }
    });
}

FastForward::Episode& FastForward::add_episode() {
    Episode& episode = episodes_.emplace_back();
    episode.self = std::prev(episodes_.end());
    return episode;
}

std::vector<FastForward::Episode*>
FastForward::episodes_on(const std::vector<uint32_t>& links) const {
    std::vector<Episode*> found;
    for (const uint32_t link : links) {
        if (Episode* episode = claims_[link].episode;
            episode != nullptr && std::ranges::find(found, episode) == found.end()) {
            found.push_back(episode);
        }
    }
    return found;
}

/// They must all be in one state.
FastForward::Episode& FastForward::merge(const std::vector<Episode*>& episodes) {
    if (episodes.empty()) {
        return add_episode();
    }
    Episode& largest =
        **std::ranges::max_element(episodes, {}, [](Episode* each) { return each->runs.size(); });
    for (Episode* other : episodes) {
        if (other != &largest) {
            for (Run& run : other->runs) {
                adopt(largest, run);
            }
            largest.runs.splice(largest.runs.end(), other->runs);
            largest.may_split |= other->may_split;
            episodes_.erase(other->self);
        }
    }
    return largest;
}

void FastForward::adopt(Episode& episode, Run& run) {
    run.episode = &episode;
    episode.is_recorded |= run.recording != nullptr;
    for (const uint32_t link : run.known->links) {
        claims_[link].episode = &episode;
    }
}

/// Replaces a live episode by those that its transfers form now that some have ended.
std::vector<FastForward::Episode*> FastForward::split(Episode& episode) {
    std::list<Run> runs;
    runs.splice(runs.end(), episode.runs);
    episodes_.erase(episode.self);
    std::vector<Run*> all;
    for (Run& run : runs) {
        all.push_back(&run);
        for (const uint32_t link : run.known->links) {
            claims_[link].episode = nullptr;
        }
    }
    while (!runs.empty()) {
        Episode& part = merge(episodes_on(runs.front().known->links));
        part.state = State::live;
        adopt(part, runs.front());
        part.runs.splice(part.runs.end(), runs, runs.begin());
    }
    std::vector<Episode*> parts;
    for (const Run* run : all) {
        if (run == &run->episode->runs.front()) {
            parts.push_back(run->episode);
        }
    }
    return parts;
}

void FastForward::plan(Episode& episode, Time time, std::function<void()> work) {
    cluster_.after(time - cluster_.now(),
                   [plans = std::weak_ptr{episode.plans}, later = std::move(work)] {
                       if (!plans.expired()) {
                           later();
                       }
                   });
}

void FastForward::come_of_age(Episode& episode) {
    episode.young_until.reset();
    std::vector<Run*> sorted;
    for (Run& run : episode.runs) {
        sorted.push_back(&run);
    }
    std::ranges::stable_sort(sorted, {}, [](const Run* run) { return run->known->id; });
    Key key;
    for (Run* run : sorted) {
        run->place = key.size();
        key.push_back(run->known->id);
    }
    if (const auto found = records_.find(key);
        found != records_.end() && episode.state == State::gathering) {
        replay(episode, found->second);
        return;
    }
    wake(episode);
    const auto recording = std::make_shared<Recording>(std::move(key));
    recording->record.ends.resize(recording->unfinished = sorted.size());
    for (Run* run : sorted) {
        run->recording = recording;
        recording->shapes.push_back(run->known);
        run->progress = recording->record.progress.emplace_back(
            std::make_shared<Progress>(*run->transfer, tolerance_of(run->transfer->shape)));
        keep_noting(*run);
    }
    episode.is_recorded = true;
    watch(episode);
}

void FastForward::replay(Episode& episode, const Record& record) {
    const Time first = episode.runs.front().start;
    Time lateness{};
    for (const Run& run : episode.runs) {
        lateness += run.start - first;
    }
    episode.state = State::replaying;
    episode.since = first + (lateness / std::ssize(episode.runs));
    episode.span = {};
    for (Run& run : episode.runs) {
        const std::vector<Time>& ends = record.ends[run.place];
        run.progress = record.progress[run.place];
        run.end = episode.since + std::ranges::max(ends);
        episode.span = std::max(episode.span, run.end - episode.since);
        for (uint32_t member = 0; member < ends.size(); ++member) {
            plan(episode, episode.since + ends[member],
                 [transfer = run.transfer, member] { transfer->finish(member); });
        }
    }
    episode.loads = record.loads;
    add_loads(episode.loads, 1);
}

void FastForward::keep_noting(Run& run) {
    if (run.episode->state == State::live) {
        note_progress(run);
    }
    cluster_.after(run.progress->interval(), [this, transfer = run.transfer, own = run.progress] {
        const auto found = runs_.find(transfer);
        if (found != runs_.end() && found->second->recording && found->second->progress == own) {
            keep_noting(*found->second);
        }
    });
}

void FastForward::note_progress(const Run& run) const {
    if (run.recording) {
        run.progress->note(*run.transfer, cluster_.now() - run.start);
    }
}

void FastForward::finish_recording(Run& run) {
    if (!run.recording) {
        return;
    }
    Recording& recording = *run.recording;
    std::vector<Time>& ends = recording.record.ends[run.place] = run.transfer->ends();
    recording.is_spoiled |= std::ranges::max(ends) == Time::max(); // it has failed
    if (recording.is_spoiled) {
        return;
    }
    for (Time& end : ends) {
        end -= run.start;
    }
    run.progress->note_end(std::ranges::max(ends));
    if (--recording.unfinished == 0) {
        keep(recording);
    }
}

void FastForward::keep(Recording& recording) {
    Record& record = recording.record;
    if (std::ranges::any_of(record.loads,
                            [](const auto& link) { return link.second.waiting > 0; })) {
        const Time longest = std::ranges::max(record.ends | std::views::join);
        Durations& durations = durations_[recording.key];
        durations.add(longest);
        if (!durations.is_mean_known()) {
            return;
        }
        for (Time& end : record.ends | std::views::join) {
            end = scaled(durations.mean(), share_of(end, longest));
        }
    }
    for (size_t place = 0; const std::shared_ptr<Known>& known : recording.shapes) {
        known->duration = std::ranges::max(record.ends[place++]);
    }
    even_out_times(record.ends);
    records_[recording.key] = std::move(record);
}

void FastForward::spoil(Episode& episode) {
    if (std::exchange(episode.is_recorded, false)) {
        for (Run& run : episode.runs) {
            if (run.recording) {
                std::exchange(run.recording, nullptr)->is_spoiled = true;
            }
        }
    }
}

/// The first window lets the queues settle, and the next two are compared.
void FastForward::watch(Episode& episode) {
    episode.young_until.reset();
    episode.plans = std::make_shared<bool>();
    episode.samples.clear();
    episode.window = first_window_;
    if (!may_coast_) {
        return;
    }
    plan(episode, cluster_.now() + first_window_, [this, &episode] {
        for (Episode* part : episode.may_split ? split(episode) : std::vector{&episode}) {
            part->plans = std::make_shared<bool>();
            part->window = first_window_;
            take_sample(*part);
        }
    });
}

void FastForward::take_sample(Episode& episode) {
    Sample& sample = episode.samples.emplace_back(cluster_.now());
    std::vector<bool> pipelines;
    for (const Run& run : episode.runs) {
        std::vector<Transfer::Lane>& lanes = sample.transfers.emplace_back();
        for (uint32_t lane = 0; lane < run.transfer->lanes(); ++lane) {
            lanes.push_back(run.transfer->lane(lane));
        }
        pipelines.push_back(run.transfer->is_pipeline());
    }
    if (episode.samples.size() == 3) {
        Forecast next =
            forecast(std::span{episode.samples}.first<3>(), pipelines, bytes(cluster_.mtu()));
        if (next.verdict == Forecast::Verdict::steady && next.horizon > first_window_) {
            coast(episode, std::move(next));
            return;
        }
        episode.window = next.verdict == Forecast::Verdict::unsteady
                             ? 2 * episode.window
                             : std::max(episode.window / 2, first_window_);
        episode.samples.erase(episode.samples.begin(), episode.samples.end() - 1);
    }
    if (episode.samples.size() == 1) {
        std::set<uint32_t> links;
        for (const Run& run : episode.runs) {
            links.insert(run.known->links.begin(), run.known->links.end());
        }
        episode.loads.clear();
        for (const uint32_t link : links) {
            episode.loads.emplace_back(link, load_of(link));
        }
    }
    plan(episode, cluster_.now() + episode.window, [this, &episode] { take_sample(episode); });
}

/// It wakes a little early, so that packets decide how the first transfer ends.
void FastForward::coast(Episode& episode, Forecast forecast) {
    episode.state = State::coasting;
    episode.since = cluster_.now();
    episode.span = 2 * episode.window;
    episode.rates = std::move(forecast.rates);
    for (auto& [link, load] : episode.loads) {
        load = growth_of(link, load);
    }
    for (const Run& run : episode.runs) {
        note_progress(run);
        run.transfer->halt();
    }
    plan(episode, episode.since + forecast.horizon - (first_window_ / 2), [this, &episode] {
        wake(episode);
        watch(episode);
    });
}

/// Nothing arrives while the first packets are on their way again, so that time is skipped too.
void FastForward::wake(Episode& episode) {
    const State state = std::exchange(episode.state, State::live);
    const Time now = cluster_.now();
    if (state == State::live) {
        return;
    }
    episode.plans = std::make_shared<bool>();
    if (state == State::coasting) {
        add_loads(episode.loads, std::chrono::duration<double>{now - episode.since} / episode.span);
    } else if (state == State::replaying) {
        add_loads(episode.loads, share_of(now - episode.since, episode.span) - 1);
    }
    for (size_t index = 0; const Run& run : episode.runs) {
        if (state == State::gathering) {
            skip_share(*run.transfer, share_of(now - run.start, run.known->duration));
        } else if (state == State::replaying) {
            run.progress->skip(*run.transfer,
                               share_of(now + refill_ - episode.since, run.end - episode.since));
        } else {
            const auto time = static_cast<double>((now - episode.since + refill_).count());
            for (uint32_t lane = 0; const double rate : episode.rates[index++]) {
                run.transfer->skip(lane++, std::llround(rate * time));
            }
            note_progress(run);
        }
        run.transfer->go();
    }
}

FastForward::Load FastForward::load_of(uint32_t link) const {
    return at(cluster_.fabric(), paths_.end_of(link).node, [&] {
        const link::Counters& counters =
            cluster_.fabric().port(paths_.end_of(link)).current_counters();
        return Load{static_cast<double>(counters.transmit_words),
                    static_cast<double>(counters.transmit_packets),
                    static_cast<double>(counters.transmit_wait)};
    });
}

FastForward::Load FastForward::growth_of(uint32_t link, Load before) const {
    const Load now = load_of(link);
    return {now.words - before.words, now.packets - before.packets, now.waiting - before.waiting};
}

void FastForward::add_loads(const Loads& loads, double times) const {
    for (const auto& [link, load] : loads) {
        if (!cluster_.fabric().is_here(paths_.end_of(link).node)) {
            continue;
        }
        link::Counters& counters = cluster_.fabric().port(paths_.end_of(link)).counters;
        counters.transmit_words += std::llround(times * load.words);
        counters.transmit_packets += std::llround(times * load.packets);
        counters.transmit_wait += std::llround(times * load.waiting);
    }
}

} // namespace weft::simulator
