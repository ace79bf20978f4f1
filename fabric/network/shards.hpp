// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Runs a fabric's shards, in turns that they take together. Between turns, one thread has the whole
// fabric to itself: it carries the mail, tells the news, and may change anything.
#pragma once

#include "base/team.hpp"
#include "network/crossing.hpp"
#include "network/ranks.hpp"
#include "network/shard.hpp"

namespace weft::fabric {

/// How a fabric is divided.
struct Division {
    uint32_t shards = 1; ///< on each rank
    uint32_t rank = 0;
    uint32_t ranks = 1;
    /// Shards get their threads only in turns when two of them have this many packets to move.
    uint32_t least_load = 32;
};

class Shards {
  public:
    explicit Shards(Division how);

    [[nodiscard]] Shard& operator[](uint32_t index) { return shards_[index]; }
    [[nodiscard]] auto begin() { return shards_.begin(); }
    [[nodiscard]] auto end() { return shards_.end(); }

    /// As Scheduler::run_turn(). In virtual time, each shard goes on with its turns that are due by
    /// `last`, or by the first time at which there may be news. now() is then that of the latest.
    /// No mail that is sent meanwhile may be due by `last`.
    std::optional<link::Time> run_turn(link::Time now, link::Time last = {});
    /// Time::max() if nothing is due.
    link::Time next_due();
    [[nodiscard]] bool has_work() const;
    void advance_clock(link::Time now);
    [[nodiscard]] link::Time now() const { return shards_.front().scheduler.now(); }
    /// Frees the memory that a burst of traffic has left behind.
    void shrink();

    /// From now on, time is virtual, and all ranks take each turn together. In lockstep.
    void start_virtual_time();
    [[nodiscard]] bool is_virtual() const { return is_virtual_; }

    template <class Item, class Hear> [[nodiscard]] Subscription listen(const Hear& hear) {
        auto made = std::make_unique<News::Listener>(std::function<void(const Item&)>{hear});
        listeners_.push_back(*made);
        return made;
    }
    /// Tells the listeners the news. Over ranks it goes a step towards that, and does not wait.
    void spread_news();
    /// Lets changes of links reach their far ends, and tells all the news. In lockstep.
    void synchronize();
    /// The running time at which the present news was gathered, which is the same on all ranks.
    [[nodiscard]] link::Time time_of_news() const { return time_of_news_; }
    /// Runs in lockstep after news has been spread, and may call synchronize().
    std::function<void()> after_news = [] {};

    /// Until the ranks are joined, mail and news wait.
    void join(Ranks& ranks) { ranks_ = &ranks; }
    [[nodiscard]] Ranks* ranks() const { return ranks_; }
    /// Takes another rank's mail. Packets refer to it until the next turn's end, or settle().
    void hear(std::span<const std::byte> mail) { Crossing::deliver(mail, crossings); }
    void settle();

    const Division division;

  private:
    /// What a rank tells each other, in each round of news.
    struct Bulletin {
        link::Time running_time;
        link::Time due; ///< of its next turn
        link::Time quiet_until;
        size_t news_size;
    };

    [[nodiscard]] bool has_news() const;
    void post_mail();
    void take_mail(uint32_t index);
    void run_shard(uint32_t index);
    void run_in_team(uint32_t index);
    [[nodiscard]] bool is_loaded(uint32_t index, link::Time now);
    void run_shards(link::Time now);
    void send_mail();
    link::Time own_next_due();
    void catch_up();
    void gather_news();
    void send_bulletins();
    void take_bulletins();
    void tell_news();

    std::vector<Shard> shards_;
    Ranks* ranks_ = nullptr;
    link::List<News::Listener> listeners_;
    uint64_t surveys_ = 0;
    Subscription survey_requests_;
    News gathered_;
    link::Time time_of_news_{};
    link::Time agreed_due_{};  ///< of all the ranks' next turn, in virtual time
    link::Time quiet_until_{}; ///< of all the shards
    link::Time last_{};        ///< of the turns that are being taken
    bool has_sent_bulletins_ = false;
    bool is_virtual_ = false;
    alignas(64) std::atomic<unsigned> behind_ = 0; ///< threads that have yet to do their share
    alignas(64) std::optional<Team> team_;

  public:
    /// By number, which is the same on all ranks; null for those of other ranks.
    std::vector<std::unique_ptr<Crossing>> crossings;
};

} // namespace weft::fabric
