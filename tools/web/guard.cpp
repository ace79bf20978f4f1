// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "web/guard.hpp"

namespace weft::web {
namespace {

using http::Refusal;

/// Accepts any port number, since a tunnel may change it.
bool is_loopback(std::string_view host) {
    if (const size_t colon = host.rfind(':');
        colon != std::string_view::npos && parse_number<uint16_t>(host.substr(colon + 1))) {
        host = host.substr(0, colon);
    }
    return host == "127.0.0.1" || host == "[::1]" || same_letters(host, "localhost");
}

/// A constant-time comparison, so that timing does not reveal how much of `given` is right.
bool is_same_secret(std::string_view given, std::string_view secret) {
    unsigned difference = given.size() != secret.size() ? 1 : 0;
    for (size_t index = 0; index < given.size(); ++index) {
        difference |= static_cast<unsigned char>(given[index] ^ secret[index % secret.size()]);
    }
    return difference == 0;
}

} // namespace

void admit(const http::Request& request, const std::string& token, bool may_read) {
    const std::optional<std::string> host = request.header("host");
    if (!host || !is_loopback(*host)) {
        throw Refusal(host ? 403 : 400, "the Host header must be 127.0.0.1 or localhost");
    }
    const std::optional<std::string> origin = request.header("origin");
    // A browser sends no Origin for an image, but does say whose page asks for it.
    const bool is_foreign =
        request.header("sec-fetch-site").value_or("").ends_with("-site") && request.path != "/";
    if (is_foreign || (origin && !same_letters(*origin, "http://" + *host))) {
        throw Refusal(403, "the request comes from a page of another origin");
    }
    const bool reads = request.method == "GET" || request.method == "HEAD";
    if (reads && may_read) {
        return;
    }
    // A browser's EventSource can send no header.
    if (const auto in_query = request.parameters.query.find("access_token");
        reads && in_query != request.parameters.query.end() &&
        is_same_secret(in_query->second, token)) {
        return;
    }
    const std::vector<std::string> words = split(request.header("authorization").value_or(""), " ");
    if (words.size() != 2 || !same_letters(words[0], "Bearer") ||
        !is_same_secret(words[1], token)) {
        throw Refusal(401, R"(this needs the token that "weft web" printed, as "Authorization: )"
                           R"(Bearer TOKEN")");
    }
}

} // namespace weft::web
