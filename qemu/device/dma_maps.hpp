// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Maps the guest memory that QEMU offers into this process and into the HCA's address table.
//
// A file is mapped once, whole, however many ranges of it come and go: behind a guest IOMMU every
// buffer is a range of its own, and a mapping for each would exhaust vm.max_map_count.
#pragma once

#include "base/posix.hpp"
#include "hca/host_memory.hpp"

#include <map>
#include <memory>
#include <optional>

namespace weft::device {

class DmaMaps {
  public:
    static constexpr uint32_t max_ranges = 1U << 20;

    explicit DmaMaps(hca::HostMemory& memory) : memory_(memory) {}

    // Each returns 0 or an errno value.
    int map(const posix::Fd& file, uint64_t offset, uint64_t address, uint64_t size, bool writable);
    int unmap(uint64_t address, uint64_t last);

  private:
    using FileId = std::tuple<dev_t, ino_t, off_t, bool>;

    hca::HostMemory& memory_;
    /// The inode of guest RAM: the first file mapped at address 0. Other files count as peer
    /// memory.
    std::optional<ino_t> ram_;
    std::map<FileId, std::weak_ptr<posix::Mapping>> files_;
    std::map<uint64_t, std::shared_ptr<posix::Mapping>> ranges_; ///< by bus address
};

} // namespace weft::device
