// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// libweft-umad.so. Preloaded into a stock management program, it stands in for the kernel behind
// libibumad: /dev/infiniband/umadN and issmN lead to a node of a running fabric, and that node's
// files in /sys/class are always up to date. A program that opens those through calls not
// intercepted here gets the copies made by lab/supervisor/sysfs_copy.hpp.
#include "umad/binds.hpp"
#include "umad/client.hpp"

#include <atomic>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <map>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace {

using namespace weft;
using namespace std::chrono_literals;
using umad::next_after_us;

struct OpenDevice : umad::Client {
    using Client::Client;
    bool waits = false;
};

/// The open devices, indexed by file descriptor. Lock-free, since every read() and write() in the
/// program looks here, even in a signal handler.
std::array<std::atomic<OpenDevice*>, 4096> devices;

OpenDevice* device_of(int fd) {
    return static_cast<size_t>(fd) < devices.size() ? devices[fd].load() : nullptr;
}

template <class Call> auto with_errno(Call call) -> decltype(call()) {
    try {
        return call();
    } catch (const std::system_error& error) {
        errno = error.code().value();
        return -1;
    }
}

[[noreturn]] void fail(int error) { throw std::system_error(error, std::generic_category()); }

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr) {
        fail(ENOENT);
    }
    return value;
}

umad::Device device_numbered(const char* digits) {
    return {static_cast<uint32_t>(std::strtoul(setting(umad::node_variable).c_str(), nullptr, 10)),
            static_cast<uint32_t>(std::strtoul(digits, nullptr, 10))};
}

int open_device(umad::Request request, const char* number, int flags) {
    for (;; std::this_thread::sleep_for(100ms)) {
        auto device = std::make_unique<OpenDevice>(setting(umad::socket_variable));
        device->waits = (flags & O_NONBLOCK) == 0;
        if (with_errno([&] { return device->ask(request, device_numbered(number)), 0; }) == 0) {
            const int fd = device->fd();
            if (static_cast<size_t>(fd) >= devices.size()) {
                fail(EMFILE);
            }
            devices[fd] = device.release();
            return fd;
        }
        if (errno != EAGAIN || !device->waits) { // EAGAIN: another SM holds issm for now
            fail(errno);
        }
    }
}

/// libibumad reads fifty files to describe one port, so the fabric's reply is cached for 5 ms.
int open_attribute(const std::string& path) {
    thread_local std::map<std::string, std::string> files;
    thread_local std::chrono::steady_clock::time_point stale_at;
    if (std::chrono::steady_clock::now() >= stale_at) {
        const std::string answer = umad::Client{setting(umad::socket_variable)}.ask(
            umad::Request::describe, device_numbered("0"));
        for (const char* at = answer.c_str(); *at != 0;) {
            const char* text = at + std::strlen(at) + 1;
            files[at] = text;
            at = text + std::strlen(text) + 1;
        }
        stale_at = std::chrono::steady_clock::now() + 5ms;
    }
    const auto found = files.find(std::filesystem::path{path}.lexically_normal());
    if (found == files.end()) {
        fail(ENOENT);
    }
    posix::Fd file = posix::memory_file("sysfs");
    posix::check(pwrite(file.get(), found->second.data(), found->second.size(), 0), "pwrite");
    return file.release();
}

bool is_attribute(std::string_view path) { return path.starts_with("/sys/class/infiniband"); }

int open_at(int folder, const char* path, int flags, va_list more) {
    static auto* const next = next_after_us<decltype(openat)>("openat");
    constexpr std::string_view umad_path = "/dev/infiniband/umad";
    constexpr std::string_view issm_path = "/dev/infiniband/issm";
    const std::string_view name = path;
    if (name.starts_with(umad_path) || name.starts_with(issm_path)) {
        const auto request =
            name.starts_with(umad_path) ? umad::Request::open : umad::Request::open_issm;
        return with_errno([=] { return open_device(request, path + umad_path.size(), flags); });
    }
    if (is_attribute(name) && (flags & (O_ACCMODE | O_DIRECTORY | O_PATH)) == O_RDONLY) {
        if (const int fd = with_errno([=] { return open_attribute(path); });
            fd >= 0 || errno != ENOENT) {
            return fd;
        }
    }
    const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    return next(folder, umad::resolve_binds(path), flags, has_mode ? va_arg(more, mode_t) : 0);
}

void register_old_style(OpenDevice& device, ib_user_mad_reg_req& old) {
    ib_user_mad_reg_req2 request = umad::modernize(old);
    device.register_agent(request);
    old.id = request.id;
}

int control(OpenDevice& device, unsigned long request, void* argument) {
    switch (static_cast<uint32_t>(request)) {
    case IB_USER_MAD_ENABLE_PKEY: // P_Key indexes are always enabled
        break;
    case IB_USER_MAD_REGISTER_AGENT:
        register_old_style(device, *static_cast<ib_user_mad_reg_req*>(argument));
        break;
    case IB_USER_MAD_REGISTER_AGENT2:
        device.register_agent(*static_cast<ib_user_mad_reg_req2*>(argument));
        break;
    case IB_USER_MAD_UNREGISTER_AGENT:
        device.unregister_agent(*static_cast<uint32_t*>(argument));
        break;
    default:
        fail(ENOTTY);
    }
    return 0;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
    va_list more;
    va_start(more, flags);
    const int fd = open_at(AT_FDCWD, path, flags, more);
    va_end(more);
    return fd;
}

int openat(int folder, const char* path, int flags, ...) {
    va_list more;
    va_start(more, flags);
    const int fd = open_at(folder, path, flags, more);
    va_end(more);
    return fd;
}

[[gnu::alias("open")]] int open64(const char* path, int flags, ...);
[[gnu::alias("openat")]] int openat64(int folder, const char* path, int flags, ...);

/// The C library's fopen() does not call the interposed open(), so it is wrapped too.
FILE* fopen(const char* path, const char* mode) {
    static auto* const next = next_after_us<FILE*(const char*, const char*)>("fopen");
    if (!is_attribute(path) || std::strpbrk(mode, "wa+") != nullptr) {
        return next(umad::resolve_binds(path), mode);
    }
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? nullptr : fdopen(fd, mode);
}

[[gnu::alias("fopen")]] FILE* fopen64(const char* path, const char* mode);

ssize_t read(int fd, void* buffer, size_t size) {
    static auto* const next = next_after_us<decltype(read)>("read");
    OpenDevice* device = device_of(fd);
    return device == nullptr ? next(fd, buffer, size) : with_errno([=] {
        const size_t length = device->read({static_cast<std::byte*>(buffer), size}, device->waits);
        if (length > size) { // the copied header tells the caller the size needed
            fail(ENOSPC);
        }
        return static_cast<ssize_t>(length);
    });
}

ssize_t write(int fd, const void* buffer, size_t size) {
    static auto* const next = next_after_us<decltype(write)>("write");
    OpenDevice* device = device_of(fd);
    return device == nullptr ? next(fd, buffer, size) : with_errno([=] {
        device->write({static_cast<const std::byte*>(buffer), size});
        return static_cast<ssize_t>(size);
    });
}

int ioctl(int fd, unsigned long request, ...) noexcept {
    static auto* const next = next_after_us<decltype(ioctl)>("ioctl");
    va_list more;
    va_start(more, request);
    void* argument = va_arg(more, void*);
    va_end(more);
    OpenDevice* device = device_of(fd);
    return device == nullptr ? next(fd, request, argument)
                             : with_errno([=] { return control(*device, request, argument); });
}

int close(int fd) {
    static auto* const next = next_after_us<decltype(close)>("close");
    if (device_of(fd) == nullptr) {
        return next(fd);
    }
    const std::unique_ptr<OpenDevice> device{devices[fd].exchange(nullptr)};
    return 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
