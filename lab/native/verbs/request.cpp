// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/verbs/request.hpp"

namespace weft::native {

Request::Request(Call& own) : call(own) {
    constexpr size_t longest = 4096;
    ib_uverbs_ioctl_hdr header{};
    call.process->copy_in(call.request.address,
                          {reinterpret_cast<std::byte*>(&header), sizeof header});
    require(header.length <= longest &&
            header.length == sizeof header + (header.num_attrs * sizeof(ib_uverbs_attr)));
    require(header.reserved1 == 0 && header.reserved2 == 0, EPROTONOSUPPORT);
    object_ = header.object_id;
    method_ = header.method_id;
    attributes_.resize(header.num_attrs);
    call.process->copy_in(call.request.address + sizeof header,
                          as_writable_bytes(std::span{attributes_}));
}

void Request::check_known(unsigned highest) const {
    for (const ib_uverbs_attr& each : attributes_) {
        require(each.attr_id <= highest || each.attr_id == UVERBS_ATTR_UHW_IN ||
                    each.attr_id == UVERBS_ATTR_UHW_OUT ||
                    (each.flags & UVERBS_ATTR_F_MANDATORY) == 0,
                EPROTONOSUPPORT);
    }
}

const ib_uverbs_attr* Request::find(unsigned id) const {
    const auto found = std::ranges::find(attributes_, id, &ib_uverbs_attr::attr_id);
    return found != attributes_.end() ? &*found : nullptr;
}

const ib_uverbs_attr& Request::get(unsigned id) const {
    const ib_uverbs_attr* attribute = find(id);
    if (attribute == nullptr) {
        fail(EINVAL);
    }
    return *attribute;
}

/// Up to eight bytes are in the attribute itself.
std::vector<std::byte> Request::bytes(unsigned id) const {
    const ib_uverbs_attr& attribute = get(id);
    std::vector<std::byte> result(attribute.len);
    if (result.size() <= sizeof attribute.data) {
        std::copy_n(reinterpret_cast<const std::byte*>(&attribute.data), result.size(),
                    result.begin());
    } else {
        call.process->copy_in(attribute.data, result);
    }
    return result;
}

uint32_t Request::flags(unsigned id) const { return has(id) ? in<uint32_t>(id) : 0; }

void Request::out(unsigned id, std::span<const std::byte> result) const {
    if (const ib_uverbs_attr* attribute = find(id)) {
        std::vector<std::byte> filled{result.begin(), result.end()};
        filled.resize(attribute->len);
        call.process->copy_out(attribute->data, filled);
    }
}

uint64_t Request::place_of(unsigned id) const {
    return call.request.address + sizeof(ib_uverbs_ioctl_hdr) +
           ((&get(id) - attributes_.data()) * sizeof(ib_uverbs_attr)) +
           offsetof(ib_uverbs_attr, data);
}

} // namespace weft::native
