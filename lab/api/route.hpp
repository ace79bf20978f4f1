// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How the API is declared.
//
// An operation is a struct of its parameters, with a `route` and the type of its `Reply`. Its JSON
// and its part of the OpenAPI document are derived from that: a member's name is its key, less any
// "_" at its end, and the members of one named `base` count as the struct's own. A parameter is
// required unless it is optional, is a bool, or has a default other than zero.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft::api {

constexpr std::string_view root = "/api/v1/";
constexpr std::string_view json_type = "application/json";
constexpr std::string_view event_stream_type = "text/event-stream";

struct Route {
    std::string_view method;
    std::string_view path; ///< after the root
    std::string_view summary;
    std::string_view media_type = json_type; ///< if not JSON, the Reply type is std::string
};

using Text = std::optional<std::string>;
using Texts = std::vector<std::string>;

/// The reply of an operation that has nothing else to report.
struct Outcome {
    bool ok = true;
    Texts messages; ///< the operation's progress messages and warnings
};

struct Error {
    static constexpr std::string_view event = "error";
    std::string error;
    int exit_status = 0; ///< what the weft command exits with for this error
};

// A client that accepts text/event-stream gets the events below while an operation runs, and
// finally a "reply" event or an Error.

struct Progress {
    static constexpr std::string_view event = "progress";
    std::string text;
    bool is_warning = false;
};

/// Sent when an operation has begun, if it is open-ended or another request can refer to its id.
struct Started {
    static constexpr std::string_view event = "started";
    unsigned id = 0;
};

} // namespace weft::api
