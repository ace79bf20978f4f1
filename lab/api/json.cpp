// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/json.hpp"

#include <boost/algorithm/string/join.hpp>

namespace weft::api {

std::string dump(const Json& value, int indent) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json parse(std::string_view text) { return Json::parse(text); }

std::string detail::key_of(std::string_view member) {
    return member == "p99_9" ? "p99.9"
                             : std::string{member.substr(0, member.find_last_not_of('_') + 1)};
}

Json detail::merge(const Parameters& given) {
    Json all = given.body.empty() ? Json::object() : Json::parse(given.body, nullptr, false);
    if (!all.is_object()) {
        refuse("the body is not a JSON object");
    }
    for (const auto& [key, text] : given.query) {
        Json& values = all[key];
        if (!values.is_array() && !values.is_null()) {
            refuse("{} is both in the query and in the body", quote(key));
        }
        values.push_back(text);
    }
    return all;
}

std::string detail::text_in(const Json& value, std::string_view key) {
    if (value.is_array() && value.size() != 1) {
        refuse("{} takes one value", quote(key));
    }
    const Json& one = value.is_array() ? value.front() : value;
    if (one.is_structured() || one.is_null()) {
        refuse("{} must be a string or a number, or a list of them", quote(key));
    }
    std::string text = one.is_string() ? one.get<std::string>() : one.dump();
    if (text.find('\0') != std::string::npos) {
        refuse("{} has a zero byte in it", quote(key));
    }
    return text;
}

void detail::check_keys(const Json& object, const Texts& known, std::string_view name) {
    if (!object.is_object()) {
        refuse("{} must be an object with {}, or a list of them", quote(name),
               boost::join(known, ", "));
    }
    for (const auto& each : object.items()) {
        if (std::ranges::count(known, each.key()) == 0) {
            refuse("{} is no parameter of {}, which has {}", quote(each.key()), name,
                   known.empty() ? "none" : boost::join(known, ", "));
        }
    }
}

} // namespace weft::api
