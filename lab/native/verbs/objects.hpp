// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a context's handles stand for. An object holds those that it needs, so one that is in use is
// known by its other holders, and a context's objects can be let go in any order.
#pragma once

#include "native/region.hpp"
#include "native/verbs/arena.hpp"
#include "native/verbs/events.hpp"
#include "native/verbs/request.hpp"

#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/weft-abi.h>
#include <set>

namespace weft::native {

using kernel::Object;

struct Resource {
    Resource() = default;
    Resource(const Resource&) = delete;
    Resource& operator=(const Resource&) = delete;
    virtual ~Resource() = default;

    /// The program is destroying it. Throws, having changed nothing, if it may not.
    virtual void retire(const Request& /*request*/) {}
};

/// A queue's memory. The provider has allocated private pages, and shared ones take their place.
class Ring {
  public:
    /// Throws unless the provider's ring has this shape.
    Ring(Arena& arena, Call& call, const weft_user_ring& given, uint32_t depth, uint8_t log_stride);

    [[nodiscard]] weft_ring layout() const { return layout_; }
    [[nodiscard]] uint32_t depth() const { return 1U << layout_.log_depth; }
    [[nodiscard]] uint8_t log_stride() const { return layout_.log_stride; }

    /// For a ring that already has entries.
    void copy_from_process() const { pin_.process().copy_in(range_.start, block_.bytes()); }
    /// The pages may go back to the program's heap, so they must be private again.
    void unshare(Call& call) const;

  private:
    weft_ring layout_;
    Range range_;
    Arena::Block block_;
    Pin pin_;
};

struct Pd : Resource {
    explicit Pd(kernel::Device& device) : domain(device, Object::domain) {}
    Object domain;
};

struct SharedQp;

/// An XRC domain, which processes share by opening the same file.
struct Xrcd {
    explicit Xrcd(kernel::Device& device) : domain(device, Object::domain) {}
    Object domain;
    posix::Fd file; ///< keeps its inode's number from being used again
    std::map<uint32_t, std::weak_ptr<SharedQp>> targets;
};

struct XrcdHandle : Resource {
    std::shared_ptr<Xrcd> xrcd;
};

struct DeviceMemory;

struct Mr : Resource {
    explicit Mr(kernel::Device& device) : key(device, Object::key) {}
    ~Mr() override { set_region(nullptr); }
    void retire(const Request& /*request*/) override { require(key.destroy() == 0, EBUSY); }
    /// Destroys the key, if the HCA has it. It must have no window.
    void set_region(std::unique_ptr<Region> next);

    std::shared_ptr<Pd> pd;
    std::shared_ptr<DeviceMemory> device_memory;
    std::unique_ptr<Region> region;
    weft_create_key created{};
    uint32_t access = 0; ///< with the flags that the HCA does not know
    Object key;
};

struct Mw : Resource {
    explicit Mw(kernel::Device& device) : key(device, Object::key) {}
    std::shared_ptr<Pd> pd;
    Object key;
};

struct Ah : Resource {
    std::shared_ptr<Pd> pd;
};

struct Cq : Resource {
    explicit Cq(kernel::Device& device) : object(device, Object::cq) {}
    void retire(const Request& request) override;

    std::unique_ptr<Ring> ring;
    EventSource completions;
    EventSource errors;
    Object object;
};

struct Srq : Resource {
    explicit Srq(kernel::Device& device) : object(device, Object::srq) {}
    void retire(const Request& request) override;

    std::vector<std::shared_ptr<Resource>> used;
    bool is_xrc = false;
    std::unique_ptr<Ring> ring;
    EventSource events;
    Object object;
};

struct Qp;

/// A QP itself. Only an XRC target has more than one handle.
struct SharedQp {
    explicit SharedQp(kernel::Device& device);
    SharedQp(const SharedQp&) = delete;
    SharedQp& operator=(const SharedQp&) = delete;
    ~SharedQp();

    [[nodiscard]] ib_uverbs_qp_cap capacities() const;

    std::vector<std::shared_ptr<Resource>> used;
    std::shared_ptr<Xrcd> xrcd;
    std::unique_ptr<Ring> sends;
    std::unique_ptr<Ring> receives;
    weft_create_qp created{};
    weft_qp_state state = WEFT_QPS_RESET; ///< as it was last set
    std::set<Gid> groups;
    link::List<Qp> handles;
    Object object;
};

struct Qp : Resource, link::ListHook {
    Qp(std::shared_ptr<SharedQp> own, EventSource source)
        : shared(std::move(own)), events(std::move(source)) {
        shared->handles.push_back(*this);
    }

    void retire(const Request& request) override;

    std::shared_ptr<Resource> xrcd;
    std::shared_ptr<SharedQp> shared;
    EventSource events;
};

/// The number by which libibverbs knows one of the HCA's events.
uint32_t verbs_event(weft_event_type event);

} // namespace weft::native
