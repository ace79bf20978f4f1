// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The calls with which libibumad, OpenSM, shells and ls look for files. preload.cpp has those that
// open.
#include "umad/binds.hpp"

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <dirent.h>
#include <string_view>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::umad {

const char* resolve_binds(const char* path) {
    static const char* const binds = std::getenv("WEFT_BINDS");
    thread_local std::array<char, PATH_MAX> resolved;
    if (binds == nullptr || path == nullptr) {
        return path;
    }
    // As with mounts, the last one that matches wins.
    const std::string_view wanted = path;
    for (std::string_view rest = binds; !rest.empty(); rest = rest.substr(0, rest.rfind('\n'))) {
        const std::string_view bind = rest.substr(rest.rfind('\n') + 1);
        const size_t length = bind.find('=');
        const std::string_view source = bind.substr(length + 1);
        if (wanted.starts_with(bind.substr(0, length)) &&
            (wanted.size() == length || wanted[length] == '/') &&
            source.size() + wanted.size() < resolved.size()) {
            std::memcpy(&resolved[source.copy(resolved.data(), source.size())], path + length,
                        wanted.size() - length + 1);
            return resolved.data();
        }
        if (bind.size() == rest.size()) {
            break;
        }
    }
    return path;
}

} // namespace weft::umad

using weft::umad::next_after_us;
using weft::umad::resolve_binds;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
#pragma GCC visibility push(default)
extern "C" {

DIR* opendir(const char* path) {
    static auto* const next = next_after_us<DIR*(const char*)>("opendir");
    return next(resolve_binds(path));
}

using Filter = int(const dirent*);
using Order = int(const dirent**, const dirent**);

int scandir(const char* path, dirent*** entries, Filter* filter, Order* order) {
    static auto* const next =
        next_after_us<int(const char*, dirent***, Filter*, Order*)>("scandir");
    return next(resolve_binds(path), entries, filter, order);
}

int stat(const char* path, struct stat* status) noexcept {
    static auto* const next = next_after_us<int(const char*, struct stat*)>("stat");
    return next(resolve_binds(path), status);
}

int stat64(const char* path, struct stat64* status) noexcept {
    static auto* const next = next_after_us<int(const char*, struct stat64*)>("stat64");
    return next(resolve_binds(path), status);
}

int lstat64(const char* path, struct stat64* status) noexcept {
    static auto* const next = next_after_us<int(const char*, struct stat64*)>("lstat64");
    return next(resolve_binds(path), status);
}

int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) noexcept {
    static auto* const next =
        next_after_us<int(int, const char*, int, unsigned, struct statx*)>("statx");
    return next(folder, resolve_binds(path), flags, mask, status);
}

int access(const char* path, int mode) noexcept {
    static auto* const next = next_after_us<int(const char*, int)>("access");
    return next(resolve_binds(path), mode);
}

int faccessat(int folder, const char* path, int mode, int flags) noexcept {
    static auto* const next = next_after_us<int(int, const char*, int, int)>("faccessat");
    return next(folder, resolve_binds(path), mode, flags);
}

int chdir(const char* path) noexcept {
    static auto* const next = next_after_us<int(const char*)>("chdir");
    return next(resolve_binds(path));
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
