// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/dma_maps.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace weft::device {

int DmaMaps::map(const posix::Fd& file, uint64_t offset, uint64_t address, uint64_t size,
                 bool writable) {
    struct stat status{};
    if (fstat(file.get(), &status) != 0 || offset % hca::HostMemory::page_size != 0 ||
        std::cmp_greater(offset, status.st_size) || size > status.st_size - offset) {
        return EINVAL;
    }
    if (ranges_.size() == max_ranges) {
        return ENOSPC;
    }
    const bool file_is_writable = (fcntl(file.get(), F_GETFL) & O_ACCMODE) == O_RDWR;
    if (writable && !file_is_writable) {
        return EACCES;
    }
    const FileId id{status.st_dev, status.st_ino, status.st_size, file_is_writable};
    std::erase_if(files_, [](const auto& known) { return known.second.expired(); });
    std::shared_ptr<posix::Mapping> mapping = files_[id].lock();
    try {
        if (!mapping) {
            files_[id] = mapping =
                std::make_shared<posix::Mapping>(file, status.st_size, file_is_writable);
        }
    } catch (const std::system_error& error) {
        return error.code().value();
    }
    using Place = hca::HostMemory::Place;
    if (address == 0 && !ram_) {
        ram_ = status.st_ino;
    }
    if (!memory_.map({address, mapping->bytes().subspan(offset, size), writable,
                      ram_.value_or(status.st_ino) == status.st_ino ? Place::ram : Place::peer})) {
        return EINVAL;
    }
    ranges_[address] = std::move(mapping);
    return 0;
}

int DmaMaps::unmap(uint64_t address, uint64_t last) {
    if (!memory_.unmap(address, last)) {
        return EINVAL;
    }
    ranges_.erase(ranges_.lower_bound(address), ranges_.upper_bound(last));
    return 0;
}

} // namespace weft::device
