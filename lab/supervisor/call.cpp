// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/call.hpp"

#include "api/guests.hpp"

namespace weft::lab {

void Call::say(const std::string& text, bool is_warning) {
    messages_.push_back(weft::format("weft: {}{}", is_warning ? "warning: " : "", text));
    send(api::Progress{text, is_warning});
}

std::vector<posix::Fd> Call::take_attachments(size_t count) {
    if (exchange.request.attachments.size() != count) {
        refuse(
            "{} descriptors must be attached to this request, as SCM_RIGHTS on the lab's api.sock",
            count);
    }
    return std::exchange(exchange.request.attachments, {});
}

Router::Router(Supervisor& lab) : lab_(lab) {
    for (const auto add_handlers :
         {add_fault_handlers, add_guest_handlers, add_lab_handlers, add_node_handlers,
          add_saving_handlers, add_simulation_handlers, add_sm_handlers, add_telemetry_handlers,
          add_traffic_handlers}) {
        add_handlers(*this);
    }
    [&]<class... Events>(const Events&...) {
        (lab.openapi.add_event<Events>(), ...);
    }(api::Progress{}, api::Started{}, api::Output{}, api::Error{}, api::TimelineEvent{},
      api::FabricChanged{}, api::Activity{});
}

Task<> Router::serve(posix::Fd listener) {
    constexpr http::Limits limits{
        .header = 4 << 20, .body = 16 << 20, .connections = 4096, .stall = std::chrono::years{1}};
    return http::serve(std::move(listener), limits, std::bind_front(&Router::answer, this));
}

Task<> Router::answer(http::Exchange& exchange) {
    const std::shared_ptr<void> counted = calls_;
    http::Request& request = exchange.request;
    const std::string path =
        request.path.starts_with(api::root) ? request.path.substr(api::root.size()) : "";
    const std::string method = request.method == "HEAD" ? "GET" : request.method;
    Handler handler{api::json_type,
                    [&](Call&) { return pass_to_fabric(request, method + ' ' + path); }};
    if (const auto own = handlers_.find(method + ' ' + path); own != handlers_.end()) {
        handler = own->second;
    } else {
        co_await lab_.loop.until([this] { return lab_.has_fabric || (lab_.check(), false); });
        const std::string methods = lab_.openapi.methods_of(path);
        if (methods.empty()) {
            throw http::Refusal(404, "there is nothing at " + quote(request.path));
        }
        if (std::ranges::count(split(methods, ", "), method) == 0) {
            throw http::Refusal(405, weft::format("{} takes {}", request.path, methods));
        }
    }
    Call call{lab_, exchange};
    Task<std::string> work = handler.start(call);
    if (handler.media_type == api::event_stream_type ||
        request.header("accept") == api::event_stream_type) {
        exchange.begin_events();
    }
    if (exchange.is_streaming() && request.method == "HEAD") {
        co_return;
    }
    const std::string reply = co_await std::move(work);
    exchange.is_streaming() ? exchange.send_event("reply", reply)
                            : exchange.respond(handler.media_type, reply);
}

Task<std::string> Router::pass_to_fabric(http::Request& request, std::string operation) {
    request.attachments.resize(1);
    return lab_.fabric.exchange(std::move(operation), pack(request.parameters),
                                std::move(request.attachments.front()));
}

} // namespace weft::lab
