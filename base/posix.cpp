// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/posix.hpp"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <format>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace weft::posix {
namespace {

/// A socket's address has room for 107 bytes, so it names the folder by a descriptor.
Fd unix_socket(const std::filesystem::path& path, int flags,
               int (*action)(int, const sockaddr*, socklen_t)) {
    const Fd folder = open(path.parent_path(), O_PATH);
    sockaddr_un address{.sun_family = AF_UNIX};
    std::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}",
                     folder.get(), path.filename().string());
    Fd result{check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "socket")};
    check(action(result.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), path);
    return result;
}

} // namespace

Fd::~Fd() {
    if (fd_ >= 0) {
        close(fd_);
    }
}

Fd open(const std::filesystem::path& path, int flags) {
    return Fd{check(::open(path.c_str(), flags | O_CLOEXEC, 0600), path)};
}

Fd memory_file(const char* purpose, unsigned flags) {
    return Fd{check(memfd_create(purpose, flags), "memfd_create")};
}

void append(const Fd& file, std::span<const std::byte> bytes) {
    if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
        throw std::system_error(ENOMEM, std::generic_category(), "writing to a file in memory");
    }
}

Mapping::Mapping(const Fd& file, size_t size, bool writable) {
    void* start =
        mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file.get(), 0);
    check(start == MAP_FAILED ? -1 : 0, "mmap");
    bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping::~Mapping() { munmap(bytes_.data(), bytes_.size()); }

Fd listen_at(const std::filesystem::path& path) {
    const std::filesystem::path draft = path.string() + ".new";
    std::filesystem::remove(draft);
    Fd listener = unix_socket(draft, SOCK_NONBLOCK, bind);
    check(listen(listener.get(), SOMAXCONN), path);
    std::filesystem::rename(draft, path);
    return listener;
}

Fd connect_to(const std::filesystem::path& path) { return unix_socket(path, 0, connect); }

std::pair<Fd, Fd> socket_pair() {
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    return {Fd{ends[0]}, Fd{ends[1]}};
}

ssize_t send_with_fd(int socket, std::span<const std::byte> bytes, int fd, int flags) {
    iovec part{const_cast<std::byte*>(bytes.data()), bytes.size()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
    msghdr message{.msg_iov = &part, .msg_iovlen = 1};
    if (fd >= 0) {
        message.msg_control = control.data();
        message.msg_controllen = control.size();
        const cmsghdr header{
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        std::memcpy(control.data(), &header, sizeof header);
        std::memcpy(&control[CMSG_LEN(0)], &fd, sizeof fd);
    }
    return sendmsg(socket, &message, flags | MSG_NOSIGNAL);
}

Fd catch_signals(std::initializer_list<int> signals) {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : signals) {
        struct sigaction current{};
        sigaction(signal, nullptr, &current);
        if (signal != SIGHUP || current.sa_handler != SIG_IGN) { // as under nohup
            sigaddset(&set, signal);
        }
    }
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
    return Fd{check(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd")};
}

} // namespace weft::posix
