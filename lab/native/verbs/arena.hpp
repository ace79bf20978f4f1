// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The memory that a context shares with its process: its doorbell page, its queues, and the device
// memory that it has allocated. It is all in one file, which the process can neither shrink nor
// make the fabric fault on.
#pragma once

#include "kernel/device.hpp"
#include "native/process.hpp"

namespace weft::native {

class Arena {
    struct Chunk;

  public:
    /// Zeroed pages. Their place in the file is never used again, so a mapping that the process
    /// keeps shows it nothing of a later block.
    class Block {
      public:
        Block(Arena& arena, size_t size);
        Block(const Block&) = delete;
        Block& operator=(const Block&) = delete;
        ~Block();

        [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
        [[nodiscard]] uint64_t offset() const { return offset_; }

      private:
        std::shared_ptr<Chunk> chunk_;
        std::span<std::byte> bytes_;
        uint64_t offset_;
    };

    /// The file's first page replaces `doorbell_page` here.
    Arena(kernel::Device& device, void* doorbell_page);
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;
    ~Arena();

    [[nodiscard]] const posix::Fd& file() const { return file_; }

  private:
    kernel::Device& device_;
    void* doorbell_page_;
    posix::Fd file_;
    uint64_t size_ = 2 * page_size(); ///< the second page's offset names the wake page
    std::shared_ptr<Chunk> current_;
};

} // namespace weft::native
