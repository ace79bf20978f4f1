// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/live_routes.hpp"

#include "device/umad_client.hpp"
#include "fabric/routes/files.hpp"
#include "lab/requests.hpp"
#include "software/rmpp.hpp"

namespace weft::lab {
namespace {

using wire::Mad;
using wire::PathRecord;
using wire::SaHeader;

/// Asks the subnet administrator, from the lab's manager's port.
class Administrator {
  public:
    Administrator(const Lab& lab, const ManagerPlan& place)
        : device_(lab.folder() / umad::socket_name) {
        device_.ask(umad::Request::open, {place.node, std::max(place.port, 1U) - 1});
        ib_user_mad_reg_req2 agent{.mgmt_class = raw(wire::MadClass::administration),
                                   .mgmt_class_version = version,
                                   .rmpp_version = 1};
        device_.register_agent(agent);
        const std::string files = device_.ask(umad::Request::describe, {place.node, 0});
        const std::string path = std::format("/ports/{}/sm_lid", place.port);
        manager_lid_ = std::stoul(files.substr(files.find(path) + path.size() + 1), nullptr, 0);
    }

    /// By destination LID. Nothing if it does not answer.
    std::optional<std::vector<uint8_t>> levels_from(Lid source) {
        const std::span<const std::byte> reply = exchange(query_paths(source));
        if (reply.size() < SaHeader::size ||
            software::first_mad(reply).get(Mad::status) != wire::MadStatus::ok) {
            return std::nullopt;
        }
        std::vector<uint8_t> levels(1);
        for (auto records = reply.subspan(SaHeader::size); records.size() >= PathRecord::size;
             records = records.subspan(PathRecord::size)) {
            PathRecord path;
            std::ranges::copy(records.first(PathRecord::size), path.bytes().begin());
            levels.resize(std::max<size_t>(levels.size(), raw(path.get(PathRecord::dlid)) + 1));
            levels[raw(path.get(PathRecord::dlid))] = path.get(PathRecord::sl);
        }
        return levels;
    }

  private:
    static constexpr uint8_t version = 2;

    static Mad query_paths(Lid source) {
        SaHeader header;
        header.set(SaHeader::attribute, PathRecord::id);
        header.set(SaHeader::components, PathRecord::slid_component);
        PathRecord wanted;
        wanted.set(PathRecord::slid, source);
        Mad mad;
        std::ranges::copy(wanted.bytes(),
                          std::ranges::copy(header.bytes(), mad.bytes().begin()).out);
        mad.set(Mad::base_version, 1);
        mad.set(Mad::mad_class, wire::MadClass::administration);
        mad.set(Mad::class_version, version);
        mad.set(Mad::method, wire::Method::get_table);
        mad.set(Mad::transaction, raw(source));
        return mad;
    }

    std::span<const std::byte> exchange(const Mad& request) {
        struct Frame {
            umad::Header header;
            Mad mad;
        } const frame{{.timeout_ms = 10'000,
                       .qpn = htobe32(raw(Qpn::gsi)),
                       .qkey = htobe32(raw(QKey::gsi)),
                       .lid = htobe16(manager_lid_)},
                      request};
        device_.write(as_bytes(std::span{&frame, 1}));
        size_t size = 0;
        while ((size = device_.read(buffer_, true)) > buffer_.size()) {
            buffer_.resize(size);
        }
        const bool timed_out = reinterpret_cast<const umad::Header*>(buffer_.data())->status != 0;
        return timed_out ? std::span<std::byte>{}
                         : std::span{buffer_}.first(size).subspan(sizeof(umad::Header));
    }

    umad::Client device_;
    uint16_t manager_lid_ = 0;
    std::vector<std::byte> buffer_{umad::shortest_frame};
};

} // namespace

std::pair<fabric::Routes, fabric::Assessment> look_at_routes(const Lab& lab, const Plan& plan) {
    fabric::Routes routes;
    for_each_node(lab, "routes", [&](const nlohmann::json& record) {
        routes.nodes.push_back(fabric::from_record(record));
    });
    fabric::Assessment assessment = assess(routes);
    if (const auto ports = routes.host_ports();
        !assessment.credit_loop.empty() && ports.size() <= most_ports_for_levels) {
        Administrator administrator{lab, plan.manager};
        for (const fabric::Routes::End end : ports) {
            fabric::Routes::Port& port = routes.nodes[end.node].ports[end.port];
            if (const auto levels = port.peer ? administrator.levels_from(port.address.lid)
                                              : std::vector<uint8_t>{}) {
                port.levels = *levels;
            } else {
                break;
            }
        }
        assessment = assess(routes);
    }
    return {std::move(routes), std::move(assessment)};
}

} // namespace weft::lab
