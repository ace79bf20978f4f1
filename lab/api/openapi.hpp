// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The OpenAPI document, which is derived from the structs of the operations that have a handler.
#pragma once

#include "api/json.hpp"

#include <boost/core/type_name.hpp>

namespace weft::api {

class OpenApi {
  public:
    OpenApi();

    template <class Request> void add_operation() {
        Json reply = schema<typename Request::Reply>(false);
        add_operation(Request::route, name<Request>(), object<Request>(true), std::move(reply));
    }

    template <class Event> void add_event() {
        events().push_back(
            {{"title", Event::event}, {"allOf", Json::array({schema<Event>(false)})}});
    }

    /// Adds the operations of another document.
    void merge(std::string_view other);
    /// Such as "GET, POST"; empty if there is no such path.
    [[nodiscard]] std::string methods_of(std::string_view path) const;
    [[nodiscard]] std::string text() const { return dump(document_); }

  private:
    template <class T> static std::string name() {
        const std::string whole = boost::core::type_name<T>();
        return whole.substr(whole.rfind(':') + 1);
    }

    /// The schema of a struct. In a reply, every key is required.
    template <class T> Json object(bool is_request) {
        Json result = typed("object");
        const T defaults{};
        detail::for_each_member(
            defaults, [&]<class Member>(const std::string& key, const Member& member) {
                const bool is_required = !is_request || detail::is_required(member);
                add_property(result, key, schema<Member>(is_request), is_required,
                             is_required ? Json{} : encode(member));
            });
        return result;
    }

    template <class T> Json schema(bool is_request) {
        if constexpr (detail::is_optional<T>) {
            return with("anyOf",
                        Json::array({schema<typename T::value_type>(is_request), typed("null")}));
        } else if constexpr (std::same_as<T, std::string> || std::same_as<T, Guid>) {
            return typed("string");
        } else if constexpr (std::is_enum_v<T>) {
            return with("enum", encode(magic_enum::enum_values<T>()), "string");
        } else if constexpr (std::is_arithmetic_v<T>) {
            const char* number = std::is_integral_v<T> ? "integer" : "number";
            return typed(std::same_as<T, bool> ? "boolean" : number);
        } else if constexpr (detail::Map<T>) {
            return with("additionalProperties", schema<typename T::mapped_type>(is_request),
                        "object");
        } else if constexpr (detail::List<T>) {
            return with("items", schema<typename T::value_type>(is_request), "array");
        } else if constexpr (detail::Tuple<T>) {
            const auto items = [&]<class... Items>(const Items&...) {
                return Json::array({schema<Items>(is_request)...});
            };
            return with("prefixItems", std::apply(items, T{}), "array");
        } else {
            return refer(name<T>(), object<T>(is_request));
        }
    }

    static Json typed(const char* type);
    static Json with(const char* key, Json value, const char* type = nullptr);
    static void add_property(Json& object, const std::string& key, Json schema, bool is_required,
                             Json by_default);
    Json refer(const std::string& name, Json schema);
    Json& events();
    void add_operation(const Route& route, const std::string& name, Json request, Json reply);

    Json document_;
};

} // namespace weft::api
