// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/directed_route.hpp"

namespace weft::management {
namespace {

using wire::Mad;

Hop by_port(std::byte port) {
    return {.kind = Hop::by_port, .port = std::to_integer<unsigned>(port)};
}

/// The directed part has ended; a LID other than the permissive one says that the route goes on.
Hop leave_directed_part(Lid lid) {
    return lid == Lid::permissive ? Hop{.kind = Hop::arrived}
                                  : Hop{.kind = Hop::by_lid, .lid = lid};
}

Hop outward(Mad& smp, unsigned pointer, unsigned count, unsigned arrival) {
    if (pointer == count + 1) {
        return {.kind = Hop::arrived};
    }
    if (pointer != 0) {
        smp.return_path()[pointer] = static_cast<std::byte>(arrival);
    }
    smp.set(Mad::hop_pointer, pointer + 1);
    return pointer < count ? by_port(smp.initial_path()[pointer + 1])
                           : leave_directed_part(smp.get(Mad::directed_dlid));
}

Hop homeward(Mad& smp, unsigned pointer) {
    if (pointer == 0) {
        return {.kind = Hop::arrived};
    }
    smp.set(Mad::hop_pointer, pointer - 1);
    return pointer > 1 ? by_port(smp.return_path()[pointer - 1])
                       : leave_directed_part(smp.get(Mad::directed_slid));
}

} // namespace

Hop next_hop(Mad& smp, unsigned arrival) {
    const unsigned pointer = smp.get(Mad::hop_pointer);
    const unsigned count = smp.get(Mad::hop_count);
    if (count > Mad::max_hops || pointer > count + 1) {
        return {};
    }
    return smp.get(Mad::returning) ? homeward(smp, pointer) : outward(smp, pointer, count, arrival);
}

} // namespace weft::management
