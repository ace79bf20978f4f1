// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/process.hpp"

#include <boost/container/static_vector.hpp>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace weft::native {
namespace {

iovec remote_part(uint64_t address, size_t size) {
    return {reinterpret_cast<void*>(address), size}; // NOLINT(performance-no-int-to-ptr)
}

iovec local_part(std::span<const std::byte> bytes) {
    return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

} // namespace

uint64_t page_size() { return getpagesize(); }

Range Range::pages() const {
    const uint64_t mask = page_size() - 1;
    require(size <= UINT64_MAX - mask && start <= UINT64_MAX - mask - size);
    return {start & ~mask, ((end() + mask) & ~mask) - (start & ~mask)};
}

Process::Process(pid_t id, uint64_t guard)
    : id_(id), guard_(guard),
      handle_(static_cast<int>(posix::check(syscall(SYS_pidfd_open, id, 0), "pidfd_open"))) {
    std::byte first{};
    require(read(guard, {&first, 1}) == 1, WEFT_UNREADABLE);
}

size_t Process::read(uint64_t address, std::span<std::byte> out) const {
    std::byte token{};
    const std::array here{local_part({&token, 1}), local_part(out)};
    const std::array there{remote_part(guard_, 1), remote_part(address, out.size())};
    const ssize_t size = process_vm_readv(id_, here.data(), 2, there.data(), 2, 0);
    return size > 0 ? size - 1 : 0;
}

/// The kernel copies the parts in order, so the last word goes as a part of its own.
bool Process::write(uint64_t address, hca::Piece piece) const {
    static constexpr std::byte token{};
    boost::container::static_vector<iovec, wire::Payload::most_fragments + 1> here{
        local_part({&token, 1})};
    piece.payload.for_each_part(piece.offset, piece.size, [&](std::span<const std::byte> part) {
        here.push_back(local_part(part));
    });
    const uint64_t end = address + piece.size;
    const size_t tail = piece.ends_message ? std::min<size_t>(piece.size, ((end - 1) % 8) + 1) : 0;
    const std::array there{remote_part(guard_, 1), remote_part(address, piece.size - tail),
                           remote_part(end - tail, tail)};
    return process_vm_writev(id_, here.data(), here.size(), there.data(), there.size(), 0) ==
           ssize_t{piece.size} + 1;
}

void Process::copy_in(uint64_t address, std::span<std::byte> out) const {
    require(out.empty() || read(address, out) == out.size(), EFAULT);
}

void Process::copy_out(uint64_t address, std::span<const std::byte> bytes) const {
    static constexpr std::byte token{};
    const std::array here{local_part({&token, 1}), local_part(bytes)};
    const std::array there{remote_part(guard_, 1), remote_part(address, bytes.size())};
    require(std::cmp_equal(process_vm_writev(id_, here.data(), 2, there.data(), 2, 0),
                           bytes.size() + 1),
            EFAULT);
}

posix::Fd Process::descriptor(int64_t number) const {
    require(std::in_range<int>(number), EBADF);
    return posix::Fd{static_cast<int>(
        posix::check(syscall(SYS_pidfd_getfd, handle_.get(), number, 0), "pidfd_getfd"))};
}

} // namespace weft::native
