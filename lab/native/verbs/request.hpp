// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The arguments of one RDMA_VERBS_IOCTL: a method of an object type, and a list of attributes.
#pragma once

#include "native/call.hpp"

#include <cstring>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

namespace weft::native {

class Request {
  public:
    explicit Request(Call& own);

    [[nodiscard]] unsigned object() const { return object_; }
    [[nodiscard]] unsigned method() const { return method_; }
    /// Throws if an attribute above `highest` may not be ignored.
    void check_known(unsigned highest) const;

    [[nodiscard]] bool has(unsigned id) const { return find(id) != nullptr; }
    /// A handle, a descriptor or a constant.
    [[nodiscard]] uint64_t value(unsigned id) const { return get(id).data; }
    [[nodiscard]] size_t size(unsigned id) const { return has(id) ? get(id).len : 0; }
    [[nodiscard]] std::vector<std::byte> bytes(unsigned id) const;

    /// A longer struct is accepted if the rest of it is zero.
    template <class T> [[nodiscard]] T in(unsigned id) const {
        const std::vector<std::byte> given = bytes(id);
        require(given.size() >= sizeof(T));
        require(std::all_of(given.begin() + sizeof(T), given.end(),
                            [](std::byte each) { return each == std::byte{}; }),
                EOPNOTSUPP);
        T result;
        std::memcpy(&result, given.data(), sizeof result);
        return result;
    }

    /// A number of 4 or 8 bytes, or 0 if the attribute is missing.
    [[nodiscard]] uint32_t flags(unsigned id) const;

    /// Fills the caller's buffer, if it has given one, with as much as fits and then zeros.
    void out(unsigned id, std::span<const std::byte> result) const;
    template <class T> void out(unsigned id, const T& result) const {
        out(id, std::span<const std::byte>{as_bytes(std::span{&result, 1})});
    }

    /// The address of the word in which the caller expects a new handle or descriptor.
    [[nodiscard]] uint64_t place_of(unsigned id) const;

    // The older commands come as the method INVOKE_WRITE, with a struct each way.
    template <class T> [[nodiscard]] T command() const { return in<T>(UVERBS_ATTR_CORE_IN); }
    template <class T> void respond(const T& response) const {
        require(has(UVERBS_ATTR_CORE_OUT), ENOSPC);
        out(UVERBS_ATTR_CORE_OUT, response);
    }

    Call& call;

  private:
    [[nodiscard]] const ib_uverbs_attr* find(unsigned id) const;
    [[nodiscard]] const ib_uverbs_attr& get(unsigned id) const;

    unsigned object_ = 0;
    unsigned method_ = 0;
    std::vector<ib_uverbs_attr> attributes_;
};

} // namespace weft::native
