// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The JSON of the API's structs; route.hpp has the rules. A mistake throws std::invalid_argument.
#pragma once

#include "api/route.hpp"
#include "base/parse.hpp"
#include "base/refusal.hpp"
#include "topology/topology.hpp"

#include <boost/pfr.hpp>
#include <magic_enum/magic_enum.hpp>
#include <nlohmann/json.hpp>

namespace weft::api {

using Json = nlohmann::json;

/// Bytes that are not UTF-8, which a node's description may have, are replaced.
std::string dump(const Json& value, int indent = -1);
Json parse(std::string_view text);

/// A request's raw parameters. Numbers and booleans may be given as strings, as they must be in the
/// query, and a single value may stand for a list of one.
struct Parameters {
    std::multimap<std::string, std::string> query;
    std::string body;
};

namespace detail {

template <class T> constexpr bool is_optional = false;
template <class T> constexpr bool is_optional<std::optional<T>> = true;
template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept List = std::ranges::range<T> && !Map<T> && !std::same_as<T, std::string>;
template <class T>
concept Tuple = requires { sizeof(std::tuple_size<T>); };

std::string key_of(std::string_view member);
Json merge(const Parameters& given);
/// Returns a scalar, or the only element of a list, as a string.
std::string text_in(const Json& value, std::string_view key);
void check_keys(const Json& object, const Texts& known, std::string_view name);

template <class T, class Visit> void for_each_member(T& value, const Visit& visit) {
    using Struct = std::remove_const_t<T>;
    boost::pfr::for_each_field(value, [&](auto& member, auto index) {
        constexpr std::string_view name = boost::pfr::get_name<decltype(index)::value, Struct>();
        if constexpr (name == "base") {
            for_each_member(member, visit);
        } else {
            visit(key_of(name), member);
        }
    });
}

template <class T> bool is_required(const T& by_default) {
    if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
        return !std::same_as<T, bool> && by_default == T{};
    } else {
        return !is_optional<T>;
    }
}

} // namespace detail

template <class Enum> std::string name_of(Enum value) {
    return detail::key_of(magic_enum::enum_name(value));
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a smaller type
template <class T> Json encode(const T& value) {
    if constexpr (detail::is_optional<T>) {
        return value ? encode(*value) : Json{};
    } else if constexpr (std::same_as<T, Guid>) {
        return fabric::to_string(value);
    } else if constexpr (std::is_enum_v<T>) {
        return name_of(value);
    } else if constexpr (detail::List<T>) {
        Json::array_t list;
        list.reserve(value.size());
        for (const auto& each : value) {
            list.push_back(encode(each));
        }
        return list;
    } else if constexpr (std::is_aggregate_v<T>) {
        Json::object_t object;
        detail::for_each_member(value, [&](std::string key, const auto& member) {
            object.emplace(std::move(key), encode(member));
        });
        return object;
    } else {
        return value;
    }
}

/// `name` identifies the value in error messages.
template <class T> void decode(const Json& json, T& value, std::string_view name) {
    if constexpr (detail::is_optional<T>) {
        decode(json, value.emplace(), name);
    } else if constexpr (std::same_as<T, std::string>) {
        value = detail::text_in(json, name);
    } else if constexpr (std::same_as<T, bool>) {
        value = parse_boolean(detail::text_in(json, name), name);
    } else if constexpr (std::is_integral_v<T>) {
        value = parse_whole(detail::text_in(json, name), name, 0, std::numeric_limits<T>::max());
    } else if constexpr (detail::List<T>) {
        if (json.empty()) { // an omitted list may mean "all", and an empty one must not
            refuse("{} is empty", quote(name));
        }
        for (const Json& each : json.is_array() ? std::span{json.get_ref<const Json::array_t&>()}
                                                : std::span{&json, 1}) {
            if (each.is_array()) {
                refuse("{} must be a string or a number, or a list of them", quote(name));
            }
            decode(each, value.emplace_back(), name);
        }
    } else {
        Texts known;
        detail::for_each_member(value,
                                [&](const std::string& key, auto&) { known.push_back(key); });
        detail::check_keys(json, known, name);
        detail::for_each_member(value, [&](const std::string& key, auto& member) {
            if (const auto given = json.find(key); given != json.end() && !given->is_null()) {
                decode(*given, member, key);
            } else if (detail::is_required(member)) {
                refuse("{} is missing", quote(key));
            }
        });
    }
}

template <class Request> Request decode(const Parameters& given) {
    Request request{};
    decode(detail::merge(given), request, Request::route.path);
    return request;
}

/// Serializes a reply as the body of an HTTP response.
template <class Reply> std::string to_body(const Reply& reply) {
    if constexpr (std::same_as<Reply, std::string>) {
        return reply;
    } else {
        return dump(encode(reply)) + '\n';
    }
}

} // namespace weft::api
