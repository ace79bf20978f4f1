// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A capture: all that one port sends and receives, as a pcap stream. Each packet is an ERF record,
// as ibdump writes them, whose interface is 0 for what the port sent and 1 for what it received. On
// Ethernet each is a plain frame, with no FCS.
#pragma once

#include "management/node.hpp"

namespace weft::daemon {

class Capture {
  public:
    struct Limits {
        uint32_t snap_length; ///< the most bytes kept of each packet
        uint64_t packets;
    };

    /// Where the stream goes. Only write() is called during a turn.
    class Reader {
      public:
        virtual ~Reader() = default;
        virtual void write(std::span<const std::byte> bytes) = 0;
        virtual void flush() = 0;
        virtual void end() {}
        /// The bytes that it has yet to take.
        [[nodiscard]] virtual size_t backlog() const = 0;
        [[nodiscard]] virtual bool has_gone() const = 0;
    };

    Capture(std::unique_ptr<Reader> reader, management::Node& node, unsigned port, Limits limits);

    /// Stops capturing. Packets already captured still go to the reader, and then the stream ends.
    void stop();
    /// Returns false once the stream has ended.
    bool flush(link::Time now);
    /// Whether the fabric should wait for the reader, which is behind but still reading. For one
    /// that has stopped reading, packets are dropped instead.
    [[nodiscard]] bool holds_up(link::Time now) const;

    [[nodiscard]] uint64_t captured() const { return captured_; }
    [[nodiscard]] uint64_t dropped() const { return dropped_; }

  private:
    struct Direction final : link::Monitor {
        Direction(Capture& owner, uint8_t number) : capture(owner), interface(number) {}
        void observe(link::Packet& packet) override { capture.record(packet, interface); }

        Capture& capture;
        uint8_t interface;
    };

    void record(const link::Packet& packet, uint8_t interface);

    link::Scheduler& scheduler_;
    Limits limits_;
    link::Time epoch_; ///< the wall-clock time at the fabric's time zero
    bool is_ethernet_;
    std::unique_ptr<Reader> reader_;
    Direction sent_{*this, 0};
    Direction received_{*this, 1};
    uint64_t captured_ = 0;
    uint64_t dropped_ = 0;
    link::Time last_read_;
    size_t backlog_ = 0; ///< what the backlog would be had nothing been read since the last flush
};

} // namespace weft::daemon
