// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/opensm.hpp"

#include "config/native.hpp"
#include "config/own_opensm.hpp"
#include "supervisor/supervisor.hpp"
#include "supervisor/sysfs_copy.hpp"

namespace weft::lab {

OpenSm::OpenSm(Supervisor& lab, const ManagerPlan& own, Machine* machine)
    : plan(own), lab_(lab), machine_(machine), log_(lab.folder, "opensm" + own.suffix, own.guest) {
    log_.on_line = [this](const std::string& line) {
        complaints.read(line);
        share_fallback();
    };
}

void OpenSm::share_fallback() {
    if (shared_fallback_ != complaints.fallback()) {
        shared_fallback_ = complaints.fallback();
        lab_.fabric.tell(daemon::NoteFallback{{plan.node, plan.port}, shared_fallback_});
    }
}

bool OpenSm::configure(const ManagerConfig& config) {
    config.stage(lab_.folder);
    complaints.start_afresh(config);
    share_fallback();
    return std::exchange(read_only_at_start_, config.read_only_at_start()) !=
           config.read_only_at_start();
}

void OpenSm::set_wanted(bool is_wanted) {
    is_wanted_ = is_wanted;
    awaits_guests_ = false;
    lab_.loop.notify();
}

void OpenSm::count_fault(bool starts) {
    starts ? ++faults_ : --faults_;
    lab_.loop.notify();
}

api::ManagerState OpenSm::state() const {
    using enum api::ManagerState;
    if (process_.is_running()) {
        return running;
    }
    return should_run() && (machine_ == nullptr || machine_->state() <= api::GuestState::running)
               ? starting
               : stopped;
}

void OpenSm::check() const {
    machine_ != nullptr ? machine_->check() : lab_.check();
    if (state() == api::ManagerState::stopped) {
        throw Failure(Status::lab, "OpenSM has ended:\n{}", log_.tail(5));
    }
}

/// A native OpenSM first waits for booting guests, since each late one would cost another sweep.
bool OpenSm::can_start() const {
    if (machine_ != nullptr) {
        return machine_->answers();
    }
    return !awaits_guests_ || std::ranges::none_of(lab_.machines, [](const Machine& each) {
        return each.state() == api::GuestState::booting;
    });
}

Task<> OpenSm::live() {
    EventLoop& loop = lab_.loop;
    unsigned boots = 1;
    const auto is_due = [&] {
        // Like a system service, OpenSM starts again when its guest reboots.
        if (machine_ != nullptr && machine_->boots() > boots) {
            boots = machine_->boots();
            is_wanted_ = true;
        }
        return should_run() && can_start();
    };
    for (;;) {
        co_await loop.until(is_due);
        awaits_guests_ = false;
        if (machine_ != nullptr) {
            process_ = machine_->run("/usr/lib/weft/opensm run", &log_);
        } else {
            process_ = co_await start_natively(loop.pipe_to(std::bind_front(&Log::write, &log_)));
        }
        loop.notify();
        co_await loop.until([this] { return !process_.is_running() || !should_run(); });
        // A guest that suspends loses its sessions, and that is not OpenSM's own end.
        is_wanted_ &= process_.is_running() || !should_run() || process_.status() == Session::lost;
        while (process_.is_running()) { // repeat, since a signal may arrive before OpenSM starts
            co_await signal("stop", SIGKILL);
            co_await loop.until([this] { return !process_.is_running(); },
                                std::chrono::milliseconds{500});
        }
        loop.notify();
    }
}

Task<Child> OpenSm::start_natively(posix::Fd output) {
    const Path cache = lab_.folder.path() / ("opensm" + plan.suffix);
    try {
        std::filesystem::create_directories(cache);
        if (const Path lids = staged_manager_config(lab_.folder, plan.suffix) / "guid2lid";
            std::filesystem::exists(lids)) {
            std::filesystem::copy_file(lids, cache / "guid2lid",
                                       std::filesystem::copy_options::overwrite_existing);
        }
        SysfsCopy copy{lab_, plan.node};
        co_await copy.refresh();
    } catch (const std::exception& error) { // on a full disk, the earlier files may do
        log_.note(error.what());
    }
    // The user's own OpenSM may have been built for other paths. "-d 2" flushes each log line.
    const std::string own = in_native_lab(lab_.folder, own_opensm_folder);
    Arguments opensm{"env", "OSM_CACHE_DIR=" + in_native_lab(lab_.folder, cache.filename()),
                     "OSM_TMP_DIR=/var/log", "LD_LIBRARY_PATH=" + own};
    append(opensm, {"stdbuf", "-oL", plan.program.empty() ? "opensm" : own + "/opensm"});
    append(opensm, {"-d", "2", "-F", "/etc/opensm/opensm.conf", "-f", "stdout", "--guid",
                    weft::format("{:#x}", plan.port_guid)});
    co_return lab_.spawn(
        native_command(lab_.folder, plan.node, lab_.plan.hardware.layer,
                       {"--bind", cache, "/var/log", "--bind", cache, "/var/cache/opensm"}, opensm,
                       plan.suffix),
        {.output = output.get(), .errors = output.get()});
}

/// `action` is the signal's name in the guest's script, /usr/lib/weft/opensm.
Task<> OpenSm::signal(std::string action, int number) {
    if (machine_ == nullptr) {
        process_.signal(number);
        co_return;
    }
    const Child sender = machine_->run("/usr/lib/weft/opensm " + action);
    co_await lab_.loop.until([&] { return !sender.is_running(); }, step_timeout);
}

/// A guest's log comes through its agent, so it is ahead of the end of any later session.
Task<> OpenSm::catch_up() {
    if (machine_ != nullptr && machine_->answers()) {
        const Child later = machine_->run("true");
        co_await lab_.loop.until([&] { return !later.is_running(); }, step_timeout);
    }
}

} // namespace weft::lab
