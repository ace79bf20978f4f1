// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The HCAs of a simulation, and its clock. The hosts' software runs whenever the fabric has nothing
// more to do in the present nanosecond: on one thread, and on every rank in lockstep. Only what
// polls a CQ runs in an HCA's own shard, and it tells the rest through an Inbox.
#pragma once

#include "hosts/embedded_driver.hpp"
#include "hosts/endpoint.hpp"
#include "hosts/path_sls.hpp"

#include <deque>
#include <unordered_map>

namespace weft::simulator {

using link::Time;

/// Data that reads as zeros, and discards what is written to it.
inline weft_sge blank_data(uint32_t bytes) { return {0, bytes, hosts::EmbeddedDriver::blank_key}; }

class Cluster {
  public:
    struct Host : hosts::Endpoint {
        explicit Host(const Endpoint& own) : Endpoint(own) {}

        std::unique_ptr<hosts::EmbeddedDriver> driver; ///< null if another rank runs the HCA

        static constexpr size_t most_connections = 1 << 16;
        size_t connections = 0;
        link::List<link::Task> unopened; ///< connections that wait for room
        // When its accelerator's scale-up link is free.
        Time sends_until{};
        Time receives_until{};
    };

    /// Carries small reports from an HCA's shard to the software, for as long as it exists.
    class Inbox {
      public:
        using Reader = std::function<void(uint32_t kind, uint32_t value)>;

        Inbox(Cluster& cluster, Reader reader);
        Inbox(const Inbox&) = delete;
        Inbox& operator=(const Inbox&) = delete;
        ~Inbox() { cluster_.inboxes_.erase(number_); }

        void report(const Host& from, uint32_t kind, uint32_t value) const {
            cluster_.fabric_.announce(from.end.node, Report{number_, kind, value});
        }

      private:
        Cluster& cluster_;
        uint64_t number_;
    };

    /// Each of `nodes` is an HCA, and uses its first Active port. Throws std::invalid_argument if
    /// one has none, or is not in the partition or in the others' network.
    Cluster(fabric::Fabric& fabric, const std::vector<uint32_t>& nodes, PKey pkey,
            hosts::PathSls sls);

    [[nodiscard]] fabric::Fabric& fabric() const { return fabric_; }
    [[nodiscard]] uint32_t size() const { return hosts_.size(); }
    [[nodiscard]] Host& operator[](uint32_t index) { return hosts_[index]; }
    [[nodiscard]] const Host& operator[](uint32_t index) const { return hosts_[index]; }
    [[nodiscard]] uint8_t sl_of(uint32_t from, uint32_t to,
                                std::optional<uint8_t> given = {}) const {
        return given ? *given : sls_.of(from, to);
    }
    /// The largest MTU that every cable allows.
    [[nodiscard]] Mtu mtu() const { return mtu_; }
    /// The encoded local ACK timeout: 268 ms, or 4 ms if any switch is lossy (has no PFC).
    [[nodiscard]] uint8_t ack_timeout() const { return is_lossy_ ? 10 : 16; }
    /// A new starting PSN each time, since packets for a destroyed QP may still be in flight.
    Psn next_first_psn() { return first_psn_ = first_psn_ + 0x9e3779; }

    /// Since the clock was last reset.
    [[nodiscard]] Time now() const { return clock_ - origin_; }
    void reset_clock() { origin_ = clock_; }
    /// Runs the task after the current scheduler turn, where it may issue HCA commands.
    void after_turn(link::Task& task) {
        if (!task.is_linked()) {
            software_.push_back(task);
        }
    }
    /// Likewise, after a delay. What is due at one time runs in the order in which it was given.
    void after(Time delay, std::function<void()> work);
    /// Lets the first connection that waits for the HCA try again, if the HCA has room.
    void offer_room(Host& host);
    /// Takes so much time of both accelerators' scale-up links. Returns how long until it is over.
    Time use_scale_up(uint32_t from, uint32_t to, Time time);

    /// Call it after changing the fabric, other than from a task or an appointment.
    void stir() { is_stirred_ = true; }
    /// Runs the fabric or the software, at the time of the next event. Returns false if none is due
    /// by `limit`.
    bool step(Time limit);
    [[nodiscard]] bool has_more_to_do() const { return next_due() != Time::max(); }
    /// Moves the clock on, to before the next event.
    void stop_at(Time time) { fabric_.shards().advance_clock(clock_ = origin_ + time); }

    Time lookahead{1}; ///< the most that one step may cover; see lookout.hpp

  private:
    struct Report {
        uint64_t inbox = 0;
        uint32_t kind = 0;
        uint32_t value = 0;
    };
    struct Appointment {
        Time due;
        uint64_t order;
        std::function<void()> work;

        bool operator>(const Appointment& other) const {
            return std::pair{due, order} > std::pair{other.due, other.order};
        }
    };

    [[nodiscard]] Time next_appointment() const {
        return agenda_.empty() ? Time::max() : agenda_.front().due;
    }
    [[nodiscard]] Time next_due() const { return std::min(fabric_due_, next_appointment()); }

    void run_software();

    fabric::Fabric& fabric_;
    hosts::PathSls sls_;
    std::deque<Host> hosts_;
    Mtu mtu_ = Mtu::b4096;
    bool is_lossy_;
    Psn first_psn_{};
    Time clock_{};
    Time origin_{};
    link::List<link::Task> software_;
    std::vector<Appointment> agenda_; ///< a heap
    uint64_t appointments_ = 0;
    bool is_stirred_ = true; ///< the fabric may have work that it has not told of
    Time fabric_due_{};
    std::unordered_map<uint64_t, Inbox::Reader> inboxes_;
    uint64_t inboxes_made_ = 0;
    fabric::Subscription reports_;
};

} // namespace weft::simulator
