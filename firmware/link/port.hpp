// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A physical port: one end of a cable. It trains the link, keeps the port state, and moves packets
// from its VLs to the node at the other end. HCAs and switches have the same ports, on
// InfiniBand and on Ethernet.
#pragma once

#include "link/cable.hpp"
#include "link/lifetimes.hpp"
#include "link/line.hpp"
#include "link/pauses.hpp"
#include "link/taps.hpp"
#include "wire/attributes.hpp"

namespace weft::link {

using wire::PhysicalState;
using wire::PortState;

class Port;

/// The node that a port belongs to.
class PortOwner {
  public:
    virtual ~PortOwner() = default;
    /// Handles a received packet. If `packet` is still set on return, it is discarded; if it still
    /// has followers, they are then offered one by one.
    virtual void receive(Port& port, PacketPtr& packet) = 0;
    virtual void state_changed(Port& port, PortState previous) = 0;
    /// The port's queues have become shorter.
    virtual void drained(Port& /*port*/) {}
    /// Damaged packets have exceeded the LocalPhyErrors threshold that the subnet manager set.
    virtual void integrity_lost(Port& /*port*/) {}
    /// The link is retraining because the peer port or the cable has changed.
    virtual void peer_changed(Port& /*port*/) {}
    /// The port is sending a packet that a message trace has marked.
    virtual void sent_traced(Port& /*port*/, Packet& /*packet*/) {}
    /// The packet will soon arrive, so the node may load what it will need into the cache. It is
    /// told several times, with `step` from 0, so that it can follow pointers without waiting for
    /// any.
    virtual void prefetch(const Packet& /*packet*/, unsigned /*step*/) const {}
    /// Likewise, before the port is told that it has drained.
    virtual void prefetch_sender(unsigned /*port*/, unsigned /*step*/) const {}
    /// The headers of the responses that the node will send when that VL has room.
    [[nodiscard]] virtual std::vector<wire::Headers> owed_replies(const Port& /*port*/,
                                                                  unsigned /*vl*/) {
        return {};
    }
};

/// The owner of a port that stands in for one that another thread or process runs.
class FarEnd : public PortOwner {
  public:
    /// Takes a packet as it is sent, on a line whose timing is exact.
    virtual void carry(PacketPtr packet, Time arrival) = 0;
    /// The near port has counted a link error recovery.
    virtual void link_recovered() = 0;
    /// The near port may offer other rates now, though it does not train again.
    virtual void offer_may_differ() = 0;
};

/// The widths and speeds that a failing cable or transceiver still allows, which may be none.
struct Restriction : ListHook {
    Rates rates = Rates::all();
};

/// The VL of each of the sixteen service levels, four bits each, SL 0 in the top four.
enum class SlToVl : uint64_t {};

constexpr unsigned vl_of(SlToVl table, unsigned sl) { return raw(table) >> (60 - (4 * sl)) & 15; }

class alignas(64) Port {
  public:
    /// What the subnet manager sets.
    struct Settings {
        Rates enabled; ///< takes effect when the link next trains
        Mtu neighbor_mtu = Mtu::b4096;
        uint8_t operational_vls = data_vls; ///< a power of two
        // On a switch: whether packets must match the port's P_Key table.
        bool checks_inbound = false;
        bool checks_outbound = false;
        // Error thresholds. Credits rule out overruns, so overrun_errors is only read back.
        uint8_t local_physical_errors = 15;
        uint8_t overrun_errors = 0;
    };

    Port(Scheduler& scheduler, PortOwner& owner, unsigned number, Rates supported);
    /// Ports cannot move, so a vector of them is made from one of these.
    struct Plan {
        Scheduler& scheduler;
        PortOwner& owner;
        unsigned number;
        Rates supported;
    };
    explicit Port(const Plan& plan)
        : Port(plan.scheduler, plan.owner, plan.number, plan.supported) {}
    /// Makes a stand-in. It passes all that it receives to its owner, and takes no time to send.
    Port(Scheduler& scheduler, FarEnd& owner, Rates supported);

    [[nodiscard]] unsigned number() const { return number_; }
    [[nodiscard]] const PortOwner& owner() const { return owner_; }
    [[nodiscard]] Port* peer() const { return peer_; }
    [[nodiscard]] PortState state() const { return state_; }
    [[nodiscard]] PhysicalState physical_state() const;
    [[nodiscard]] Rates supported() const { return supported_; }
    [[nodiscard]] Rates active() const { return active_; }
    /// The link's data rate. On an unpaced cable, the nominal rate of its width and speed.
    [[nodiscard]] uint64_t bits_per_second() const;
    /// How many times slower this port's cable is than a real one.
    [[nodiscard]] uint64_t slowdown() const { return cable_.slowdown(best_); }
    [[nodiscard]] Mtu mtu_capacity() const { return cable_.mtu; }
    [[nodiscard]] bool is_paced() const { return cable_.pace != Cable::unpaced; }
    /// Whether the cable is paced below the link's best rate; see slow_motion.hpp.
    [[nodiscard]] bool is_slowed() const { return slowdown() > 1; }
    /// The widths and speeds that this end accepts: none if it is powered off or disabled.
    [[nodiscard]] Rates offer() const;

    /// Makes this an Ethernet port, whose link becomes Active without a subnet manager. Call it
    /// before the port is cabled; it cannot be undone.
    void make_ethernet(Mac mac);
    [[nodiscard]] bool is_ethernet() const { return is_ethernet_; }
    // Only for an Ethernet port.
    [[nodiscard]] Mac mac() const { return mac_; }
    [[nodiscard]] Pauses& pauses() const { return *pauses_; }

    /// Plugs a cable into this port and `other`.
    void connect(Port& other, const Cable& cable = {});
    /// Changes a connected port's cable. The link stays up unless the rates or the MTU change.
    void change_cable(const Cable& cable);
    void disconnect();
    /// For a paced cable. `delay` is the latency that the node adds to each packet in or out of
    /// this port. The node takes a packet as soon as its head has come, if the link is at least as
    /// fast as `cuts_through_from`; from a slower one, its output would run dry. Credit then always
    /// takes the cable's time to return.
    void set_timing(Time delay, uint64_t cuts_through_from);
    /// Whether set_timing() has been called.
    [[nodiscard]] bool has_exact_timing() const { return cuts_through_from_ != 0; }
    /// How long credit takes to come back to this port.
    [[nodiscard]] Time credit_delay() const;
    /// How long a signal takes to the peer and back; zero if the link is down.
    [[nodiscard]] Time round_trip() const;
    /// An HCA's port is powered off until its driver starts it.
    void set_powered(bool powered);
    void set_disabled(bool disabled);
    [[nodiscard]] bool is_disabled() const { return disabled_; }
    /// From now on the link becomes Active whenever it trains, with no manager.
    void activate_by_itself() { activates_itself_ = true; }
    /// Takes the link down, then up again to Init if both ends are powered and enabled.
    void retrain();
    /// Lets any VL that is discarding because it has stalled carry packets again at once.
    void end_stalls();
    /// Adds a restriction, which lasts until it is unlinked. Call renegotiate() after each change.
    void restrict(Restriction& restriction) { restrictions_.push_back(restriction); }
    /// Trains again if the link would now get another width or speed.
    void renegotiate();
    /// Forgets its settings, tables and counters, as a port that has lost its power does.
    void reset();

    /// The state machine as the subnet manager sees it.
    [[nodiscard]] bool may_enter(PortState next) const;
    void enter(PortState next);

    /// The SL-to-VL table for packets that came in by port `input`; an HCA uses input 0.
    [[nodiscard]] SlToVl sl_to_vl(unsigned input) const {
        return input < sl_to_vl_.size() ? sl_to_vl_[input] : default_sl_to_vl();
    }
    void set_sl_to_vl(unsigned input, SlToVl table);
    [[nodiscard]] unsigned vl_for(unsigned input, unsigned sl) const {
        return input < sl_to_vl_.size() ? vl_of(sl_to_vl_[input], sl)
                                        : sl & (settings.operational_vls - 1U);
    }

    [[nodiscard]] Lifetimes lifetimes() const { return lifetimes_; }
    void set_lifetimes(Lifetimes lifetimes);

    /// Queues a packet, or counts it as discarded if it may not leave. A packet on VL15 stays on
    /// VL15; any other moves to the VL that its SL maps to.
    void send(PacketPtr packet, unsigned input = 0);
    /// Like send(), but a packet that has credit and nothing ahead of it goes at once, as in a
    /// cut-through switch. So the receiving node's code may run during this call. Unlike send(),
    /// this accepts a train.
    void cut_through(PacketPtr&& packet, unsigned input = 0);
    [[nodiscard]] bool has_data() const { return vls_ && vls_->has_data(); }
    /// Whether a train is likely to get through whole.
    [[nodiscard]] bool is_clear() const { return !is_timed_ && !has_data(); }
    /// Sends a pause frame immediately, ahead of every VL's queue.
    void send_at_once(PacketPtr packet);

    Taps& taps(Taps::Direction direction);
    /// From now on, the scheduler's probes see each packet or train just before the taps would.
    /// They are for watching many ports, whose own taps would never be in the cache.
    void probe(Taps::Direction direction) { probed_ |= 1U << direction; }
    /// Lets a packet go on that a fault hook has held or made.
    void resume(Taps::Direction direction, PacketPtr packet);

    // For the owner of the stand-in at the other end of the cable.
    void expect_packet(PacketPtr packet, Time arrival) {
        scheduler_.calendar().enter_arrival(arrival, in_calendar_, packet.release());
    }
    void expect_credit(unsigned vl, uint32_t blocks, Time arrival) {
        scheduler_.calendar().enter_credit(arrival, in_calendar_, vls().far_buffer(vl), blocks);
    }
    void take_credit(unsigned vl, uint32_t blocks) { vls().far_buffer(vl).send_back(blocks); }

    [[nodiscard]] uint32_t queued(unsigned vl) const { return vls_ ? vls_->queued(vl) : 0; }
    [[nodiscard]] uint32_t queued_bytes(unsigned vl) const {
        return vls_ ? vls_->queued_blocks(vl) * block_size : 0;
    }
    [[nodiscard]] uint32_t credits(unsigned vl) const {
        return vls_ ? vls_->credits(vl) : all_credits();
    }

    /// The blocks of the peer's buffer that the VL's packets occupy, including those in flight.
    [[nodiscard]] uint32_t blocks_in_use(unsigned vl) const { return all_credits() - credits(vl); }

    /// Step 0 loads the port into the cache, and step 1 its VLs.
    void prefetch(unsigned step) const {
        if (step == 0) {
            __builtin_prefetch(this);
            __builtin_prefetch(&settings);
            __builtin_prefetch(&counters);
        } else if (vls_) {
            vls_->prefetch();
        }
    }

    /// The counters, with the wait that is still going on added in.
    [[nodiscard]] Counters& current_counters();
    void count_sent(const Packet& packet);
    void count_received(const Packet& packet);

  private:
    friend Calendar;
    friend Pauses;
    friend Reaper;
    friend SlowMotion;

    void pause(unsigned priorities);

    /// A VL's credits when it is idle. On Ethernet, credits only limit the data in the cable.
    [[nodiscard]] uint32_t all_credits() const {
        return is_ethernet() ? Pauses::in_flight : Credits::buffer_blocks;
    }
    [[nodiscard]] SlToVl default_sl_to_vl() const {
        return SlToVl{0x0123456789abcdef &
                      (uint64_t{0x1111111111111111} * (settings.operational_vls - 1U))};
    }
    [[nodiscard]] bool is_willing() const { return powered_ && !disabled_; }
    /// The widest width and the fastest speed that both ends and the cable allow.
    [[nodiscard]] Rates negotiate() const { return (offer() & peer_->offer()).best(); }
    /// Of a stand-in.
    [[nodiscard]] FarEnd& far_end() const { return static_cast<FarEnd&>(owner_); }
    void tell_peer();
    void train();
    void drop_link();
    void set_state(PortState next);
    void time_line();
    /// Counts a packet that has failed its CRCs, with this many wrong symbols in it.
    void note_damage(unsigned symbols);

    Vls& vls();
    [[nodiscard]] Counter refusal_of(const Packet& packet, unsigned vl) const;
    void send_management(PacketPtr packet);
    [[nodiscard]] bool has_any() const { return has_data() || !management_.empty(); }
    [[nodiscard]] bool may_skip_vl(const Packet& packet) const;
    [[nodiscard]] PacketPtr next_to_send();
    void transmit();
    [[nodiscard]] bool transmit_on_line();
    void note_backlog(bool out_of_credit);
    void stop_reaping();
    void count_wait();
    void prefetch_arrival(const Packet& packet, unsigned step) const;
    void prefetch_sending(unsigned step) const;
    void leave(PacketPtr&& packet);
    void show_to_probes(Taps::Direction direction, Packet& packet);
    void pass_taps(Taps::Direction direction, PacketPtr&& packet);
    void cross(PacketPtr&& packet);
    void arrive_in_time(PacketPtr&& packet);
    void arrive(PacketPtr&& packet);
    void accept(PacketPtr&& packet);

    // What every packet touches fills the first three cache lines, since a large fabric's ports are
    // never in the cache.
    Scheduler& scheduler_;
    PortOwner& owner_;
    std::unique_ptr<Vls>
        vls_;         ///< made on first use: most ports of a large fabric carry only management
    Time cut_at_{-1}; ///< what was on the cable when the link last went down is lost
    Time waiting_since_{};
    uint32_t in_calendar_ = scheduler_.calendar().add(*this);
    uint32_t peer_in_calendar_ = 0;
    uint8_t number_;
    PortState state_ = PortState::down;
    Lifetimes lifetimes_;
    bool is_waiting_ = false; ///< for credit, since waiting_since_
    bool is_timed_ = false;   ///< as its Line last said
    bool is_ethernet_ = false;
    bool is_stand_in_ = false;
    bool has_exact_peer_ = false; ///< a stand-in whose owner takes packets as they are sent
    bool has_taps_ = false;
    uint8_t probed_ = 0;       ///< a mask of directions
    bool is_reaped_ = false;   ///< the Reaper will look again by itself
    bool has_stalled_ = false; ///< a VL has been stalled, and may be still

    PacketQueue management_; ///< VL15
    std::vector<SlToVl> sl_to_vl_;

  public:
    Settings settings;
    Arbiter arbiter;

  private:
    Port* peer_ = nullptr;

  public:
    alignas(64) Counters counters;

  private:
    Task transmitter_{[this] { transmit(); }};
    std::unique_ptr<std::array<Taps, 2>> taps_;
    std::unique_ptr<Reaper> reaper_;
    std::unique_ptr<Pauses> pauses_; ///< on Ethernet, made by make_ethernet()
    Time delay_{};
    uint64_t cuts_through_from_ = 0;               ///< 0 until set_timing()
    std::unique_ptr<SlowMotion::Listing> listing_; ///< made with vls_
    Mac mac_{};
    List<Restriction> restrictions_;
    uint64_t received_at_damage_ = 0; ///< counters.receive_packets, at the last damaged packet
    uint8_t marginal_errors_ = 0;
    uint8_t symbols_since_recovery_ = 0;
    Cable cable_;
    Rates supported_;
    Rates active_{.widths = x4, .speeds = sdr};
    Rates best_ = active_; ///< the best that both ports and the cable support
    bool activates_itself_ = false;
    bool powered_ = true;
    bool disabled_ = false;
};

} // namespace weft::link
