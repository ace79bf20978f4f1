// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a request of the API says, in its query or in a JSON object as its body. A mistake throws
// std::invalid_argument.
#pragma once

#include "http/http.hpp"

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <vector>

namespace weft::web {

class Parameters {
  public:
    /// Refuses any that are not among the `known`.
    Parameters(const Request& request, const std::vector<std::string_view>& known);

    [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
    [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
    [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
    [[nodiscard]] std::string require(std::string_view name) const;

  private:
    void add(const std::string& name, const nlohmann::json& value);

    std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

Response json_response(const nlohmann::json& value);

} // namespace weft::web
