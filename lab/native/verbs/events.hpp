// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A completion channel, or a context's file of asynchronous events.
#pragma once

#include "native/file.hpp"

namespace weft::native {

class EventFile final : public File {
  public:
    /// A record is ib_uverbs_comp_event_desc or ib_uverbs_async_event_desc.
    enum Kind : uint8_t { completions = 8, asynchronous = 16 };

    explicit EventFile(Kind own) : kind(own) {}

    /// `element` is an object's handle in its program, or a port's number. Returns false if the
    /// event is lost, because the program has left a million unread.
    bool push(uint64_t element, uint32_t type = 0);
    /// Removes an object's unread events, and returns how many there were.
    uint32_t withdraw(uint64_t element);

    const Kind kind;

  private:
    using Record = std::array<uint64_t, 2>;

    void has_room() override;

    std::deque<Record> backlog_;
};

/// One object's events in one file. libibverbs destroys an object only when its program has
/// acknowledged as many events as it has read.
class EventSource {
  public:
    EventSource() = default;
    EventSource(std::shared_ptr<EventFile> file, uint64_t element)
        : file_(std::move(file)), element_(element) {}

    void raise(uint32_t type = 0) { sent_ += file_ && file_->push(element_, type) ? 1 : 0; }
    /// Ends the events. Returns how many the program has read.
    uint32_t close() {
        return sent_ == 0 ? 0 : sent_ - std::exchange(file_, {})->withdraw(element_);
    }

  private:
    std::shared_ptr<EventFile> file_;
    uint64_t element_ = 0;
    uint32_t sent_ = 0;
};

} // namespace weft::native
