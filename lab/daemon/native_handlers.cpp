// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the supervisor needs to know of native hosts.
#include "daemon/daemon.hpp"

namespace weft::daemon {
namespace {

std::map<std::string, native::Tree> take_host_files(Daemon& daemon,
                                                    const TakeHostFiles& /*request*/) {
    std::map<std::string, native::Tree> changed;
    for (auto& [name, host] : daemon.natives.by_name) {
        if (std::optional<native::Tree> files = host.take_files()) {
            changed[name] = std::move(*files);
        }
    }
    return changed;
}

NativeState get_native_state(Daemon& daemon, const GetNativeState& request) {
    constexpr unsigned enough_refusals = 5;
    kernel::Host& host = daemon.natives.by_name.at(request.host).kernel();
    const kernel::Port* waiting = host.find_port([](const kernel::Port& port) {
        return port.ipoib && port.is_active() && port.ipoib->settings().is_up &&
               !port.ipoib->has_carrier();
    });
    NativeState state{.is_listening = host.is_listening(request.port)};
    if (waiting != nullptr) {
        state.ipoib = waiting->ipoib->refusals() < enough_refusals ? NativeState::joining
                                                                   : NativeState::refused;
    }
    return state;
}

bool are_hcas_started(Daemon& daemon, const AreHcasStarted& /*request*/) {
    return std::ranges::none_of(daemon.natives.by_name, [](auto& each) {
        return std::ranges::any_of(each.second.kernel().hcas, [](const kernel::Host::Hca& hca) {
            return hca.device.is_restarting();
        });
    });
}

Done fail_hca(Daemon& daemon, const FailHca& request) {
    std::ranges::for_each(daemon.fabric.adapter(request.node).functions(), &hca::Function::fail);
    return {};
}

} // namespace

void add_native_handlers(Daemon& daemon) {
    daemon.add(take_host_files, Daemon::own_rank);
    daemon.add(get_native_state, Daemon::own_rank);
    daemon.add(are_hcas_started, Daemon::own_rank);
    daemon.add(fail_hca, Daemon::own_rank);
}

} // namespace weft::daemon
