// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/verbs/arena.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace weft::native {

/// Blocks are mapped here many at a time, since a process may have only 65,530 mappings.
struct Arena::Chunk {
    static constexpr size_t usual_size = 16 << 20;
    static constexpr unsigned most = 16384;
    static inline unsigned count = 0; ///< in this process, like the limit that it guards

    Chunk(Arena& arena, size_t size) : device(arena.device_), offset(arena.size_), left(size) {
        require(count < most && ftruncate(arena.file_.get(), offset + size) == 0, ENOMEM);
        void* start =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, arena.file_.get(), offset);
        require(start != MAP_FAILED, ENOMEM);
        bytes = {static_cast<std::byte*>(start), size};
        device.map(bytes);
        arena.size_ += size;
        ++count;
    }

    Chunk(const Chunk&) = delete;
    Chunk& operator=(const Chunk&) = delete;

    ~Chunk() {
        device.unmap(bytes);
        munmap(bytes.data(), bytes.size());
        --count;
    }

    kernel::Device& device;
    uint64_t offset;
    size_t left;
    std::span<std::byte> bytes;
};

/// Blocks are taken downwards, as the process's own addresses are, so its mappings of them merge.
Arena::Block::Block(Arena& arena, size_t size) {
    if (!arena.current_ || arena.current_->left < size) {
        arena.current_ = std::make_shared<Chunk>(arena, std::max(size, Chunk::usual_size));
    }
    chunk_ = arena.current_;
    chunk_->left -= size;
    bytes_ = chunk_->bytes.subspan(chunk_->left, size);
    offset_ = chunk_->offset + chunk_->left;
}

Arena::Block::~Block() { madvise(bytes_.data(), bytes_.size(), MADV_REMOVE); }

Arena::Arena(kernel::Device& device, void* doorbell_page)
    : device_(device), doorbell_page_(doorbell_page),
      file_(posix::memory_file("weft-queues", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
    posix::check(ftruncate(file_.get(), size_), "ftruncate");
    posix::check(fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL), "F_ADD_SEALS");
    require(mmap(doorbell_page, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 file_.get(), 0) != MAP_FAILED,
            ENOMEM);
}

Arena::~Arena() {
    std::ignore = mmap(doorbell_page_, page_size(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

} // namespace weft::native
