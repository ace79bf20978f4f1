// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/posix.hpp"

#include <csignal>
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

Mapping::Mapping(const Fd& file, size_t size, bool writable) {
    void* start =
        mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file.get(), 0);
    check(start == MAP_FAILED ? -1 : 0, "mmap");
    bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping::~Mapping() { munmap(bytes_.data(), bytes_.size()); }

Fd listen_at(const std::filesystem::path& path) {
    std::filesystem::remove(path);
    Fd listener = unix_socket(path, SOCK_NONBLOCK, bind);
    check(listen(listener.get(), SOMAXCONN), path);
    return listener;
}

Fd connect_to(const std::filesystem::path& path) { return unix_socket(path, 0, connect); }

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
