// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/path_cache.hpp"

#include "wire/path_record.hpp"

namespace weft::switching {
namespace {

using namespace wire;
using namespace std::chrono_literals;

constexpr uint32_t routers_agent = 0x7600'0000;
constexpr unsigned most_tries = 4;
constexpr link::Time timeout = 250ms;
/// A path older than this is queried again. The old path is used meanwhile.
constexpr link::Time freshness = 2s;
static_assert(freshness > (most_tries + 1) * timeout, "one question at a time for a GID");

} // namespace

void PathCache::resolve(link::PacketPtr packet, unsigned input) {
    const Gid gid = packet->grh.dgid();
    const link::Time now = router_.scheduler().running_time();
    if (entries_.size() == capacity && !entries_.contains(gid)) {
        forget_all();
    }
    const auto [found, is_new] = entries_.try_emplace(gid);
    Entry& entry = found->second;
    if (is_new || now - entry.asked_at > freshness) {
        entry.asked_at = now;
        if (entry.path && entry.path->lid == Lid::none) {
            entry.path.reset();
        }
        ++last_transaction_;
        ask(last_transaction_, questions_[last_transaction_] = {gid});
    }
    if (entry.path || entry.is_late) {
        use_(std::move(packet), input, entry.path.value_or(Path{}));
        return;
    }
    while (packet->followers != 0) {
        entry.waiting.emplace_back(router_.scheduler().packets().uncouple(*packet), input);
    }
    entry.waiting.emplace_back(std::move(packet), input);
}

void PathCache::ask(uint32_t transaction, Question& question) {
    const management::EndPort& end = router_.end_port(port_);
    PathRecord record;
    record.set(PathRecord::dgid, question.gid);
    record.set(PathRecord::sgid, end.gid(0));
    record.set(PathRecord::paths, 1);
    Mad mad = Mad::sa_request(Method::get, SaAttribute::path_record, record,
                              PathRecord::by_dgid | PathRecord::by_sgid | PathRecord::by_paths);
    mad.set(Mad::transaction, uint64_t{routers_agent} << 32 | transaction);
    management::send(router_, port_, mad,
                     {.lid = end.sm_lid,
                      .qp = Qpn::gsi,
                      .sl = end.sm_sl,
                      .pkey_index = end.index_of(PKey::limited_default).value_or(0)});
    ++question.tries;
    if (!timer_.is_running()) {
        router_.scheduler().start(timer_, timeout);
    }
}

void PathCache::ask_again() {
    for (auto& [transaction, question] : std::exchange(questions_, {})) {
        if (question.tries == most_tries) {
            settle(question.gid, std::nullopt);
        } else {
            Entry& entry = entries_[question.gid];
            entry.is_late = true;
            for (auto& [packet, input] : entry.waiting) {
                packet->credit.repay();
            }
            ask(transaction, questions_[transaction] = question);
        }
    }
}

bool PathCache::take_answer(const Mad& mad) {
    if (mad.get(Mad::mad_class) != MadClass::administration || !mad.is_response() ||
        mad.get(Mad::agent) != routers_agent) {
        return false;
    }
    if (const auto asked = questions_.extract(static_cast<uint32_t>(mad.get(Mad::transaction)))) {
        const auto record = mad.attribute<PathRecord>(Mad::record_offset);
        const Lid lid = record.get(PathRecord::dlid);
        settle(asked.mapped().gid,
               mad.get(Mad::status) == MadStatus::ok && lid < Lid::first_multicast
                   ? Path{lid, record.get(PathRecord::sl)}
                   : Path{});
    }
    return true;
}

/// If the SA did not respond, a known path is kept: a subnet keeps working without its manager.
void PathCache::settle(Gid gid, std::optional<Path> answer) {
    Entry& entry = entries_[gid];
    const Path path = answer.value_or(entry.path.value_or(Path{}));
    entry.path = path;
    entry.is_late = false;
    for (auto& [packet, input] : std::exchange(entry.waiting, {})) {
        use_(std::move(packet), input, path);
    }
}

void PathCache::forget_all() {
    questions_.clear();
    for (auto& [gid, entry] : std::exchange(entries_, {})) {
        for (auto& [packet, input] : entry.waiting) {
            use_(std::move(packet), input, {});
        }
    }
}

} // namespace weft::switching
