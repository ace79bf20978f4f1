// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Serializes plain structs between processes of one build of weft. The format is not stable.
#pragma once

#include <boost/pfr/core.hpp>
#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <filesystem>
#include <sstream>

namespace cereal {

template <class Archive, class Struct>
    requires std::is_aggregate_v<Struct>
void serialize(Archive& archive, Struct& value) {
    if constexpr (std::is_trivially_copyable_v<Struct>) {
        archive(binary_data(&value, sizeof value));
    } else {
        boost::pfr::for_each_field(value, [&](auto& field) { archive(field); });
    }
}

template <class Archive> void serialize(Archive& archive, std::filesystem::path& path) {
    std::string text = path; // NOLINT(misc-const-correctness): loading changes it
    archive(text);
    path = text;
}

} // namespace cereal

namespace weft {

template <class T> std::string pack(const T& value) {
    std::ostringstream bytes;
    cereal::BinaryOutputArchive{bytes}(value);
    return std::move(bytes).str();
}

template <class T> T unpack(std::string bytes) {
    std::istringstream stream{std::move(bytes)};
    T value{};
    cereal::BinaryInputArchive{stream}(value);
    return value;
}

} // namespace weft
