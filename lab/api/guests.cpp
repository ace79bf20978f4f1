// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/guests.hpp"

#include "base/parse.hpp"
#include "base/refusal.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>

namespace weft::api {

bool is_variable(const std::string& setting) {
    const std::string name = setting.substr(0, setting.find('='));
    return !name.empty() && name != setting && !boost::is_digit()(name.front()) &&
           boost::all(name, boost::is_alnum() || boost::is_any_of("_"));
}

void check_exec(const Exec& request) {
    if (request.all == request.node.has_value()) {
        refuse("name the guests, or choose all of them, but not both");
    }
    for (const std::string& setting : request.env.value_or(Texts{})) {
        if (!is_variable(setting)) {
            refuse("env: {} is not NAME=VALUE", quote(setting));
        }
    }
}

} // namespace weft::api
