// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/queue.hpp"

namespace weft::hosts {

Buffer::Buffer(size_t size, size_t page_size)
    : size_((size + page_size - 1) & ~(page_size - 1)),
      start_(static_cast<std::byte*>(std::aligned_alloc(page_size, size_)), std::free) {
    if (!start_) {
        throw std::bad_alloc{};
    }
    std::ranges::fill(bytes(), std::byte{0});
}

} // namespace weft::hosts
