// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A stream of RDMA writes over one RC connection between two HCAs that have no host. Its bytes are
// a pattern that both ends know. The receiver compares each with that as it is written, and stores
// none, so the ends need share nothing but the fabric.
#pragma once

#include "hosts/embedded_driver.hpp"

namespace weft::hosts {

struct FlowSettings {
    static constexpr uint32_t most_outstanding = 32;
    static constexpr uint32_t longest_message = 1 << 20;

    uint64_t bytes = UINT64_MAX; ///< in all
    uint32_t message_size = 64 << 10;
    uint32_t outstanding = 4; ///< messages
};

/// Random bytes that repeat with a prime period, so that no two packets of a stream look alike.
class Pattern {
  public:
    Pattern();

    [[nodiscard]] const Buffer& buffer() const { return buffer_; }
    /// The size is at most that of the longest message.
    [[nodiscard]] std::span<const std::byte> at(uint64_t offset, size_t size) const {
        return buffer_.bytes().subspan(offset % period, size);
    }

  private:
    static constexpr uint64_t period = 262'139;

    Buffer buffer_{period + FlowSettings::longest_message};
};

/// The receiving end. It refuses a write that is out of place or has a wrong byte.
class FlowSink final : hca::IndirectMemory {
  public:
    FlowSink(std::shared_ptr<EmbeddedDriver> own, const Pattern& pattern)
        : driver(std::move(own)), pattern_(pattern) {}
    ~FlowSink() override { driver->destroy(qp); }

    const std::shared_ptr<EmbeddedDriver> driver;
    const EmbeddedDriver::Qp qp = driver->make_target();
    const uint32_t key = driver->expose(qp, *this);
    uint64_t verified = 0; ///< bytes

  private:
    bool read(uint64_t /*offset*/, uint32_t /*size*/, hca::Run /*run*/,
              wire::Payload& /*payload*/) override {
        return false;
    }
    bool write(uint64_t offset, hca::Piece piece) override;

    const Pattern& pattern_;
};

class Flow;

/// A CQ takes a page, so the flows of one job and one HCA share as few as have room for them.
class FlowCq {
  public:
    explicit FlowCq(std::shared_ptr<EmbeddedDriver> own) : driver(std::move(own)) { queue_.arm(); }
    FlowCq(const FlowCq&) = delete;
    FlowCq& operator=(const FlowCq&) = delete;
    ~FlowCq() { driver->destroy(cq_); }

    [[nodiscard]] bool has_room(const FlowSettings& settings) const {
        return (flows_.size() + 1) * settings.outstanding <= FlowSettings::most_outstanding;
    }

    const std::shared_ptr<EmbeddedDriver> driver;

  private:
    friend Flow;
    void poll();

    Queue queue_{5, 6};
    std::vector<Flow*> flows_;
    const EmbeddedDriver::Cq cq_ = driver->make_cq(queue_, [this] { poll(); });
};

/// The sending end.
class Flow {
  public:
    enum class State : uint8_t { running, done, stopped, unreachable, refused, corrupt };

    struct Progress {
        State state = State::running;
        uint64_t bytes = 0; ///< that have been acknowledged
        link::Time duration{};
    };

    /// `ended` is called during a turn.
    Flow(std::shared_ptr<FlowCq> cq, const FlowSettings& settings, const Pattern& pattern,
         std::function<void(const Progress&)> ended);
    ~Flow();

    /// Call it once both QPs are connected. `key` is the FlowSink's.
    void start(uint32_t key);
    [[nodiscard]] Progress progress() const;

    const std::shared_ptr<EmbeddedDriver> driver;

  private:
    friend FlowCq;
    void post();
    void complete(const weft_cqe& completion);

    std::shared_ptr<FlowCq> cq_;
    FlowSettings settings_;
    const Pattern& pattern_;
    std::function<void(const Progress&)> ended_;
    Queue sends_{5, 6};
    uint32_t key_ = 0;
    uint64_t posted_ = 0;
    uint64_t completed_ = 0;
    State state_ = State::running;
    link::Time started_{};

  public:
    const EmbeddedDriver::Qp qp = driver->make_sender(sends_, cq_->cq_);
};

} // namespace weft::hosts
