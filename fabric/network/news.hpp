// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// While a turn runs, a node may touch only its own shard. What concerns the whole fabric is
// announced instead, as *news*. Listeners hear it between turns, on one thread. In a fabric that is
// split over ranks, every rank hears all the news, in the same order.
#pragma once

#include "link/list.hpp"
#include "link/port.hpp"
#include "topology/topology.hpp"

#include <cstring>
#include <string>

namespace weft::fabric {

/// Items of news in their in-memory layout, which all ranks share. An item is a std::string, or of
/// any type that can be copied as bytes.
class News {
  public:
    class Listener : public link::ListHook {
      public:
        template <class Item>
        explicit Listener(std::function<void(const Item&)> hear)
            : topic_(topic_of<Item>), hear_([hear = std::move(hear)](std::string_view bytes) {
                  if constexpr (std::is_same_v<Item, std::string>) {
                      hear(Item{bytes});
                  } else {
                      Item item;
                      bytes.copy(reinterpret_cast<char*>(&item), sizeof item);
                      hear(item);
                  }
              }) {}

      private:
        friend News;
        size_t topic_;
        std::function<void(std::string_view)> hear_;
    };

    template <class Item> void add(uint32_t node, const Item& item) {
        static_assert(std::is_trivially_copyable_v<Item>);
        add({topic_of<Item>, node, sizeof item}, &item);
    }
    void add(uint32_t node, const std::string& text) {
        add({topic_of<std::string>, node, static_cast<uint32_t>(text.size())}, text.data());
    }

    /// Tells the listeners each item and forgets it: in the order of the items' nodes if `sorts`,
    /// and else as they were added.
    void tell(link::List<Listener>& listeners, bool sorts);

    std::string bytes;

  private:
    struct Heading {
        size_t topic;
        uint32_t node;
        uint32_t size;
    };

    template <class Item> static inline const size_t topic_of = typeid(Item).hash_code();

    void add(Heading heading, const void* item) {
        bytes.append(reinterpret_cast<const char*>(&heading), sizeof heading);
        bytes.append(static_cast<const char*>(item), heading.size);
    }

    std::vector<std::pair<Heading, const char*>> items_;
};

/// The listening lasts as long as this does.
using Subscription = std::unique_ptr<News::Listener>;

// What the nodes themselves announce; see management::NodeObserver.

struct PortChanged {
    PortId port;
    link::PortState state{};
    link::Rates active;
    bool is_initial = false; ///< it is how the port starts, and no event
};

struct TrapRaised {
    uint32_t node = 0;
    wire::Notice notice;
};

struct NodeConfigured {};
struct SweepStep {};

struct TracedHop {
    PortId port;
    link::Time time{};
    link::TraceMark mark;
    uint32_t payload_size = 0;
    wire::Headers headers; ///< a switch may change the VL, and mark congestion
};

} // namespace weft::fabric
