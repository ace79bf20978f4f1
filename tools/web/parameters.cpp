// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "web/parameters.hpp"

#include "base/refusal.hpp"
#include "topology/parse.hpp"

#include <boost/algorithm/string/join.hpp>
#include <nlohmann/json.hpp>

namespace weft::web {

using nlohmann::json;

Parameters::Parameters(const Request& request, const std::vector<std::string_view>& known) {
    for (const auto& [name, value] : request.query) {
        // The first is empty after a bare "?", and the second is the guard's.
        if ((!name.empty() || !value.empty()) && name != "access_token") {
            add(name, value);
        }
    }
    const json body = request.body.empty() ? json::object() : json::parse(request.body, {}, false);
    if (!body.is_object()) {
        refuse("the body is not a JSON object");
    }
    for (const auto& [name, value] : body.items()) {
        values_.try_emplace(name);
        if (value.is_array()) {
            for (const json& each : value) {
                add(name, each);
            }
        } else if (!value.is_null()) {
            add(name, value);
        }
    }
    for (const auto& [name, values] : values_) {
        if (std::ranges::count(known, name) == 0) {
            const std::vector<std::string> names{known.begin(), known.end()};
            refuse("{} is no parameter of {}, which has {}", fabric::quote(name), request.path,
                   names.empty() ? "none" : boost::join(names, ", "));
        }
    }
}

void Parameters::add(const std::string& name, const json& value) {
    if (value.is_structured() || value.is_null()) {
        refuse("{} must be a string or a number, or a list of them", fabric::quote(name));
    }
    const std::string& text =
        values_[name].emplace_back(value.is_string() ? value.get<std::string>() : value.dump());
    if (text.find('\0') != std::string::npos) {
        refuse("{} has a zero byte in it", fabric::quote(name));
    }
}

std::vector<std::string> Parameters::list(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::vector<std::string>{} : found->second;
}

std::optional<std::string> Parameters::find(std::string_view name) const {
    const std::vector<std::string> all = list(name);
    if (all.size() > 1) {
        refuse("{} takes one value", fabric::quote(name));
    }
    return all.empty() ? std::nullopt : std::optional{all.front()};
}

std::string Parameters::require(std::string_view name) const {
    std::optional<std::string> value = find(name);
    if (!value) {
        refuse("{} is missing", fabric::quote(name));
    }
    return *value;
}

/// Node descriptions are anybody's bytes, so they may not be UTF-8.
Response json_response(const json& value) {
    return {.body = value.dump(-1, ' ', false, json::error_handler_t::replace) + '\n'};
}

Response error_response(unsigned status, const std::string& cause) {
    Response response = json_response({{"error", cause}});
    response.status = status;
    return response;
}

} // namespace weft::web
