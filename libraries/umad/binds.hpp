// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// In weft's container nothing can be mounted, so libweft-umad.so redirects a program's paths
// instead: /sys to the node's copy of it, /etc/opensm to the lab's. qemu/guest/enter-container
// lists them in WEFT_BINDS, each as a newline and TARGET=SOURCE.
#pragma once

#include <dlfcn.h>

namespace weft::umad {

/// Where `path` really is. The result lasts until the thread's next call.
const char* resolve_binds(const char* path);

/// The C library's own function of that name.
template <class Function> Function* next_after_us(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

} // namespace weft::umad
