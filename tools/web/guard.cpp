// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "web/guard.hpp"

#include "topology/parse.hpp"

#include <format>
#include <random>

namespace weft::web {
namespace {

std::optional<std::string> only_header(const Request& request, const std::string& name) {
    if (request.headers.count(name) > 1) {
        throw Refusal(400, std::format("the request has several {} headers", name));
    }
    const auto found = request.headers.find(name);
    return found == request.headers.end() ? std::nullopt : std::optional{found->second};
}

/// With any port, since a tunnel may have another.
bool is_loopback(std::string_view host) {
    if (const size_t colon = host.rfind(':');
        colon != std::string_view::npos && fabric::parse_number<uint16_t>(host.substr(colon + 1))) {
        host = host.substr(0, colon);
    }
    return host == "127.0.0.1" || host == "[::1]" || fabric::same_letters(host, "localhost");
}

/// In a time that does not tell how much of it was right.
bool is_same_secret(std::string_view given, std::string_view secret) {
    unsigned difference = given.size() != secret.size() ? 1 : 0;
    for (size_t index = 0; index < given.size(); ++index) {
        difference |= static_cast<unsigned char>(given[index] ^ secret[index % secret.size()]);
    }
    return difference == 0;
}

} // namespace

std::string make_token() {
    std::random_device random{"getentropy"};
    return std::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

void admit(const Request& request, const std::string& token, bool is_public) {
    const std::optional<std::string> host = only_header(request, "host");
    if (!host || !is_loopback(*host)) {
        throw Refusal(host ? 403 : 400, "the Host header must be 127.0.0.1 or localhost");
    }
    const std::optional<std::string> origin = only_header(request, "origin");
    // A browser sends no Origin for an image, but does say whose page asks for it.
    const bool is_foreign =
        only_header(request, "sec-fetch-site").value_or("").ends_with("-site") &&
        request.path != "/";
    if (is_foreign || (origin && !fabric::same_letters(*origin, "http://" + *host))) {
        throw Refusal(403, "the request comes from a page of another origin");
    }
    const bool reads = request.method == "GET" || request.method == "HEAD";
    if (reads && (request.is_from_owner || is_public)) {
        return;
    }
    // A browser's EventSource can send no header.
    if (const auto in_query = request.query.find("access_token");
        reads && in_query != request.query.end() && is_same_secret(in_query->second, token)) {
        return;
    }
    const std::vector<std::string> words =
        fabric::split(only_header(request, "authorization").value_or(""), " ");
    if (words.size() != 2 || !fabric::same_letters(words[0], "Bearer") ||
        !is_same_secret(words[1], token)) {
        throw Refusal(401, R"(this needs the token that "weft web" printed, as "Authorization: )"
                           R"(Bearer TOKEN")");
    }
}

} // namespace weft::web
