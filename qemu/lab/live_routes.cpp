// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/live_routes.hpp"
#include "wire/path_record.hpp"

#include "fabric/routes/files.hpp"
#include "lab/mad_port.hpp"
#include "lab/requests.hpp"
#include "software/rmpp.hpp"

namespace weft::lab {
namespace {

using wire::Mad;
using wire::PathRecord;

/// Asks the subnet administrator, from the lab's manager's port.
class Administrator {
  public:
    Administrator(const Lab& lab, const ManagerPlan& place)
        : port_(lab, place.node, place.port, wire::MadClass::administration),
          manager_lid_(port_.manager_lid()) {}

    /// By destination LID. Nothing if it does not answer.
    std::optional<std::vector<uint8_t>> levels_from(Lid source) {
        const std::span<const std::byte> reply =
            port_.exchange(query_paths(source), manager_lid_, std::chrono::seconds{10});
        if (reply.size() < Mad::record_offset ||
            software::first_mad(reply).get(Mad::status) != wire::MadStatus::ok) {
            return std::nullopt;
        }
        std::vector<uint8_t> levels(1);
        for (auto records = reply.subspan(Mad::record_offset); records.size() >= PathRecord::size;
             records = records.subspan(PathRecord::size)) {
            PathRecord path;
            std::ranges::copy(records.first(PathRecord::size), path.bytes().begin());
            levels.resize(std::max<size_t>(levels.size(), raw(path.get(PathRecord::dlid)) + 1));
            levels[raw(path.get(PathRecord::dlid))] = path.get(PathRecord::sl);
        }
        return levels;
    }

  private:
    static Mad query_paths(Lid source) {
        PathRecord wanted;
        wanted.set(PathRecord::slid, source);
        Mad mad;
        mad.set(Mad::sa_attribute, wire::SaAttribute::path_record);
        mad.set(Mad::components, PathRecord::by_slid);
        std::ranges::copy(wanted.bytes(), mad.bytes().subspan(Mad::record_offset).begin());
        mad.set(Mad::method, wire::Method::get_table);
        return mad;
    }

    MadPort port_;
    Lid manager_lid_;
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
