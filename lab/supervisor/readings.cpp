// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/readings.hpp"

#include "api/requests.hpp"
#include "hosts/rmpp.hpp"
#include "supervisor/live_routes.hpp"
#include "supervisor/mad_port.hpp"
#include "supervisor/opensm.hpp"

#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace weft::lab {
namespace {

template <class Record>
void take_records(const posix::Fd& file, off_t& offset, size_t count, std::vector<Record>& all) {
    all.resize(all.size() + count);
    const std::span<std::byte> bytes = as_writable_bytes(std::span{all}.last(count));
    if (pread(file.get(), bytes.data(), bytes.size(), offset) != std::ssize(bytes)) {
        throw Failure(Status::lab, "the lab was started by another build of weft");
    }
    offset += std::ssize(bytes);
}

/// From its own port, so that a manager answers even where the routes are broken.
telemetry::Manager ask_manager(const Lab& lab, const telemetry::Reading& reading,
                               telemetry::PortId port) {
    using telemetry::Manager;
    using wire::Mad;
    using wire::SmInfo;
    const Lid lid =
        (port.port == 0 ? reading.ports_of(port.node).front() : *reading.find(port)).lid;
    if (lid == Lid::none) {
        return {port, Manager::discovering};
    }
    Mad request;
    request.set(Mad::method, wire::Method::get);
    request.set(Mad::sm_attribute, wire::SmAttribute::sm_info);
    MadPort own{lab, port.node, port.port, wire::MadClass::subnet};
    const std::span<const std::byte> reply = own.exchange(request, lid, std::chrono::seconds{5});
    if (reply.empty() || software::first_mad(reply).get(Mad::status) != wire::MadStatus::ok) {
        return {port};
    }
    const auto info = software::first_mad(reply).attribute<SmInfo>();
    return {port, Manager::State(info.get(SmInfo::state) % 4), info.get(SmInfo::priority)};
}

} // namespace

telemetry::Reading read_fabric(const Lab& lab) {
    const posix::Fd file = posix::memory_file("reading");
    telemetry::Reading reading;
    for (bool is_last = false; !is_last;) {
        off_t offset = lseek(file.get(), 0, SEEK_SET);
        const nlohmann::json page = ask_fabric(
            lab, {{"command", "read ports"}, {"first", reading.nodes.size()}}, file.get());
        take_records(file, offset, page["nodes"], reading.nodes);
        take_records(file, offset, page["ports"], reading.ports);
        is_last = page["is_last"];
    }
    return reading;
}

telemetry::DiagnosisInput gather_diagnosis_input(const Lab& lab, std::optional<link::Time> time) {
    using namespace std::chrono_literals;
    telemetry::DiagnosisInput input{read_fabric(lab)};
    std::this_thread::sleep_for(time.value_or(2s));
    input.after = read_fabric(lab);
    if (!time && may_be_flapping(input.after)) {
        std::this_thread::sleep_for(5s);
        input.after = read_fabric(lab);
    }
    auto [routes, assessment] = look_at_routes(lab);
    input.routes = std::move(routes);
    input.credit_loop = std::move(assessment.credit_loop);
    const Plan plan = lab.plan();
    for (const telemetry::PortId port : manager_ports(input.after)) {
        telemetry::Manager& manager =
            input.managers.emplace_back(ask_manager(lab, input.after, port));
        for (const ManagerPlan* own : plan.managers()) {
            if (manager.state == telemetry::Manager::master &&
                telemetry::PortId{own->node, own->port} == port) {
                manager.fallback = OpenSm{lab, plan, *own}.fallback().value_or("");
            }
        }
    }
    return input;
}

} // namespace weft::lab
