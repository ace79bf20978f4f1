// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/readiness.hpp"

#include "supervisor/sa_client.hpp"

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

/// Follows the SMs' progress from the fabric's state, so it also works for an SM of the user's.
class SubnetWatch {
  public:
    /// `check` is called at each poll, and may throw.
    SubnetWatch(Supervisor& lab, std::function<void()> check)
        : lab_(lab), check_(std::move(check)) {}

    Task<> look(bool in_full = false) {
        check_();
        state = co_await lab_.fabric.ask(daemon::GetSubnetState{in_full});
    }

    /// The timeout grows by 1 s for every 10 nodes, since OpenSM takes longer on a larger fabric.
    Task<> until(std::function<Task<bool>()> condition) {
        const auto timeout = step_timeout + std::chrono::seconds{lab_.plan.nodes / 10};
        if (!co_await EventLoop::poll(std::move(condition), timeout)) {
            throw Failure(Status::lab, "after {}, {}; {} has OpenSM's log", timeout, trouble(),
                          lab_.folder.command("logs"));
        }
    }

    /// Considers only the links that are up and that an SM can reach.
    Task<bool> are_ports_active() {
        co_await look();
        co_return !state.unready;
    }

    /// The first sweep sets the routes before it makes ports Active. A later one may change only
    /// routes, so `after_changes` also requires 250 ms with no sweep activity.
    Task<bool> are_routes_set(bool after_changes) {
        co_await look();
        co_return co_await has_sweep_ended(!state.unready && !awaits_sweep(), after_changes);
    }

    Task<bool> has_swept(const OpenSm& manager, uint64_t steps_before) {
        co_await look(true);
        const bool has_ended = co_await has_sweep_ended(state.sweep_steps > steps_before, true);
        co_return has_ended || manager.complaints.has_failed_to_sweep();
    }

    daemon::SubnetState state;

  private:
    /// No attribute says that a sweep is over. An SM that has acknowledged every change is sending
    /// SMPs, waiting up to 200 ms for a lost one, routing (when its SA does not answer), or done.
    /// Three SA answers in a row also show that a busy host has let the SM run.
    Task<bool> has_sweep_ended(bool may_have, bool needs_quiet) {
        constexpr unsigned answers_in_a_row = 3;
        if (!may_have || (needs_quiet && state.quiet < 250ms)) {
            answers_ = 0;
            co_return false;
        }
        if (answers_ == answers_in_a_row) {
            co_return true;
        }
        auto ask = [folder = lab_.folder, ports = state.asking_ports, timeout = sa_timeout_] {
            return std::ranges::all_of(ports, [&](fabric::PortId port) {
                return SaClient{folder, port}.answers(timeout);
            });
        };
        const bool has_answered = co_await lab_.loop.offload(std::move(ask));
        answers_ = has_answered ? answers_ + 1 : 0;
        sa_timeout_ =
            has_answered ? sa_timeout_ : std::min<std::chrono::milliseconds>(2 * sa_timeout_, 2s);
        co_return false;
    }

    /// Whether a switch's change awaits a sweep by an SM that is running or is about to start.
    [[nodiscard]] bool awaits_sweep() const {
        return state.unswept &&
               (state.has_manager || std::ranges::any_of(lab_.managers, [](const OpenSm& each) {
                    return each.state() != api::ManagerState::stopped;
                }));
    }

    [[nodiscard]] std::string trouble() const {
        if (state.unready) {
            return weft::format("{} is {}, not Active", state.unready->name,
                                api::name_of(state.unready->state));
        }
        return awaits_sweep()
                   ? "no subnet manager has seen to a change at " + state.unswept.value_or("")
                   : "the subnet manager is still sweeping, or does not answer";
    }

    Supervisor& lab_;
    std::function<void()> check_;
    unsigned answers_ = 0;
    std::chrono::milliseconds sa_timeout_ = 20ms;
};

void warn_of_no_ipoib(Call& call, const std::string& host) {
    call.warn(weft::format("{} has no IPoIB: its port cannot join the broadcast group. The default "
                           "partition needs \"ipoib\", and an MTU and a rate that the port has",
                           host));
}

Task<bool> has_ipoib_settled(Call& call, const NativeHost& native) {
    native.is_stopped() ? call.lab.check() : native.check();
    daemon::GetNativeState question{native.name()};
    const daemon::NativeState state = co_await call.lab.fabric.ask(std::move(question));
    if (state.ipoib == daemon::NativeState::refused) {
        warn_of_no_ipoib(call, native.name());
    }
    co_return state.ipoib != daemon::NativeState::joining;
}

/// Waits for IPoIB in all the hosts in parallel.
Task<> wait_for_ipoib(Call& call, bool is_starting, std::function<void()> check) {
    constexpr int cannot_join = 3;
    std::map<std::string, Child> waits;
    for (Machine& machine : call.lab.vms) {
        if (machine.host.ipoib_guid != 0 && !machine.is_stopped()) {
            waits[machine.name()] = machine.run(
                weft::format("/usr/lib/weft/interfaces {}", is_starting ? "hasten" : "await"));
        }
    }
    for (const auto& [name, wait] : waits) {
        if (!co_await call.lab.loop.until([&] { return check(), !wait.is_running(); },
                                          step_timeout)) {
            throw Failure(Status::lab, "{} has not said in {} whether IPoIB works; see {}", name,
                          step_timeout, call.lab.folder.command("logs " + name));
        }
        if (wait.status() == cannot_join) {
            warn_of_no_ipoib(call, name);
        } else if (wait.status() != 0) {
            call.warn(weft::format("{} did not say whether IPoIB works", name));
        }
    }
    for (const NativeHost& native : call.lab.natives) {
        if (!co_await EventLoop::poll([&] { return has_ipoib_settled(call, native); }, 1min)) {
            warn_of_no_ipoib(call, native.name());
        }
    }
}

void report_ports(Call& call, const daemon::SubnetState& state) {
    if (state.unswept) {
        call.warn(weft::format(
            "a link of {} has changed, and no subnet manager is running to route round that",
            *state.unswept));
    }
    call.say(!state.first_inactive
                 ? "every cabled port is Active"
                 : weft::format("the links that are up and in a manager's reach are Active; {} "
                                "ports are not, such as {}, which is {}",
                                state.inactive_ports, state.first_inactive->name,
                                api::name_of(state.first_inactive->state)));
}

} // namespace

Task<> wait_until_ready(Call& call, api::Wait request) {
    Supervisor& lab = call.lab;
    const auto check = [&] {
        lab.check_all();
        if (request.starting) {
            std::ranges::for_each(lab.managers, &OpenSm::check);
        }
    };
    for (Machine& machine : lab.machines) {
        if (!machine.is_stopped()) {
            co_await machine.wait_for_answer(check);
            call.say(machine.name() + " answers");
        }
    }
    co_await lab.host_files.catch_up();
    SubnetWatch subnet{lab, check};
    co_await subnet.look(true);
    if (request.active || lab.plan.is_managed) {
        co_await subnet.until([&] { return subnet.are_ports_active(); });
        if (subnet.state.has_manager) {
            co_await wait_for_ipoib(call, request.starting && !lab.baseline, check);
        }
        co_await subnet.until([&] { return subnet.are_routes_set(!request.starting); });
        report_ports(call, subnet.state);
    }
    co_await lab.host_files.catch_up();
    if (!lab.baseline) {
        lab.baseline = {subnet.state.inactive_ports, subnet.state.sweep_steps};
    }
}

Task<> wait_for_routes(Call& call) {
    SubnetWatch subnet{call.lab, [&] { call.lab.check_all(); }};
    co_await subnet.look(true);
    co_await subnet.until([&] { return subnet.are_routes_set(true); });
}

Task<> wait_for_routes(Call& call, Duration timeout) {
    SubnetWatch subnet{call.lab, [&] { call.lab.check(); }};
    co_await subnet.look(true);
    co_await EventLoop::poll([&] { return subnet.are_routes_set(true); },
                             timeout + std::chrono::milliseconds{10 * call.lab.plan.nodes});
}

Task<> wait_for_sweep(Call& call, const OpenSm& manager, uint64_t steps_before) {
    SubnetWatch subnet{call.lab, [&] { manager.check(); }};
    co_await subnet.until([&] { return subnet.has_swept(manager, steps_before); });
}

} // namespace weft::lab
