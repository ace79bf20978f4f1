// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/openapi.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace weft::api {
namespace {

Json content(std::string_view media_type, Json schema) {
    return {{media_type, {{"schema", std::move(schema)}}}};
}

} // namespace

OpenApi::OpenApi()
    : document_(parse(R"({
    "openapi": "3.1.0",
    "info": {"title": "weft", "version": "1"},
    "servers": [{"url": "/api/v1"}],
    "security": [{"token": []}, {}],
    "paths": {},
    "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
})")) {}

Json OpenApi::typed(const char* type) { return with("type", type); }

Json OpenApi::with(const char* key, Json value, const char* type) {
    Json schema;
    schema[key] = std::move(value);
    if (type != nullptr) {
        schema["type"] = type;
    }
    return schema;
}

void OpenApi::add_property(Json& object, const std::string& key, Json schema, bool is_required,
                           Json by_default) {
    if (is_required) {
        object["required"].push_back(key);
    } else if (!by_default.is_null()) {
        schema["default"] = std::move(by_default);
    }
    object["properties"][key] = std::move(schema);
}

Json OpenApi::refer(const std::string& name, Json schema) {
    document_["components"]["schemas"][name] = std::move(schema);
    return with("$ref", "#/components/schemas/" + name);
}

Json& OpenApi::events() { return document_["components"]["schemas"]["Event"]["anyOf"]; }

void OpenApi::add_operation(const Route& route, const std::string& name, Json request, Json reply) {
    Json& operation = document_["paths"][weft::format("/{}", route.path)]
                               [boost::to_lower_copy(std::string{route.method})];
    operation = {{"operationId", name}, {"summary", route.summary}};
    if (route.media_type == json_type && reply == typed("string")) {
        reply = typed("object");
    }
    Json replies = content(route.media_type, std::move(reply));
    replies.update(content(event_stream_type, with("$ref", "#/components/schemas/Event")));
    operation["responses"] = {{"200", {{"description", "Done"}, {"content", std::move(replies)}}},
                              {"default",
                               {{"description", "Refused or failed"},
                                {"content", content(json_type, schema<Error>(false))}}}};
    if (route.method == "POST") {
        operation["requestBody"]["content"] = content(json_type, std::move(request));
        return;
    }
    const Json required = std::move(request["required"]);
    for (const auto& each : request["properties"].items()) {
        operation["parameters"].push_back(
            {{"name", each.key()},
             {"in", "query"},
             {"required", std::ranges::count(required, Json(each.key())) != 0},
             {"schema", each.value()}});
    }
}

void OpenApi::merge(std::string_view other) { document_.update(parse(other), true); }

std::string OpenApi::methods_of(std::string_view path) const {
    std::string methods;
    const Json operations = document_["paths"].value(weft::format("/{}", path), Json::object());
    for (const auto& each : operations.items()) {
        methods += (methods.empty() ? "" : ", ") + boost::to_upper_copy(each.key());
    }
    return methods;
}

} // namespace weft::api
