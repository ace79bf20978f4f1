// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One HCA of a native host, with what its processes share of it.
#pragma once

#include "kernel/host.hpp"
#include "native/file.hpp"
#include "native/region.hpp"
#include "native/verbs/crowd.hpp"

namespace weft::native {

struct Xrcd;

/// What all native hosts have one of.
struct Commons {
    Commons(posix::Reactor& loop, posix::Reactor& for_files, link::Scheduler& scheduler)
        : reactor(loop), staging(scheduler), files(for_files) {}

    posix::Reactor& reactor;
    Staging staging;
    Crowd crowd;
    Files files;
    /// The devices that have a context whose doorbells are being polled.
    std::vector<kernel::Device*> awake;
};

struct Card {
    Card();

    [[nodiscard]] kernel::Device& device() const { return hca->device; }
    /// Throws if there is no such port.
    [[nodiscard]] kernel::Port& port(uint64_t number) const {
        require(number >= 1 && number <= hca->ports.size());
        return hca->ports[number - 1];
    }

    struct Unmap {
        void operator()(weft_doorbell_page* pages) const;
    };

    /// Each context's page is replaced by one that its process shares.
    std::unique_ptr<weft_doorbell_page, Unmap> doorbell_pages;
    kernel::Host::Hca* hca = nullptr;
    std::map<FileId, std::weak_ptr<Xrcd>> xrcds; ///< by their files
    std::map<uint64_t, uint64_t> device_memory;  ///< the start and the end of each piece in use
};

} // namespace weft::native
