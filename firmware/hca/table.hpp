// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The objects of one kind, by the numbers that the driver chose for them.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace weft::hca {

template <class T, uint32_t Limit> class Table {
  public:
    [[nodiscard]] T* find(uint32_t number) const {
        return number < objects_.size() ? objects_[number].get() : nullptr;
    }

    void prefetch(uint32_t number) const {
        __builtin_prefetch(number < objects_.size() ? &objects_[number] : nullptr);
    }

    /// All objects have numbers below this.
    [[nodiscard]] uint32_t bound() const { return objects_.size(); }

    [[nodiscard]] bool is_free(uint32_t number) const {
        return number < Limit && find(number) == nullptr;
    }

    /// The number must be free.
    template <class... Arguments> T& emplace(uint32_t number, Arguments&&... arguments) {
        if (number >= objects_.size()) {
            objects_.resize(number + 1);
        }
        objects_[number] = std::make_unique<T>(std::forward<Arguments>(arguments)...);
        return *objects_[number];
    }

    void erase(uint32_t number) { objects_[number].reset(); }

  private:
    std::vector<std::unique_ptr<T>> objects_;
};

/// A pointer that keeps its target from being destroyed, by counting itself in the target's
/// `users`.
template <class T> class Use {
  public:
    Use() = default;
    explicit Use(T* target) : target_(target) {
        if (target != nullptr) {
            ++target->users;
        }
    }
    [[nodiscard]] T* get() const { return target_.get(); }
    T* operator->() const { return get(); }
    explicit operator bool() const { return get() != nullptr; }

  private:
    struct Release {
        void operator()(T* target) const { --target->users; }
    };
    std::unique_ptr<T, Release> target_;
};

} // namespace weft::hca
