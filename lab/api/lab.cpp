// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/lab.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace weft::lab {
namespace {

namespace fs = std::filesystem;

constexpr const char* lock_suffix = ".lock";
constexpr const char* failure_suffix = ".failure";

/// The same for a login, a cron job and sudo -u, which $XDG_RUNTIME_DIR is not.
Path state_folder() {
    const char* chosen = std::getenv("WEFT_STATE");
    Path folder = chosen != nullptr && *chosen != 0 ? fs::absolute(chosen)
                                                    : Path{std::format("/tmp/weft-{}", geteuid())};
    if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
        throw Failure(Status::lab, "cannot make {} for labs' state: {}", folder.string(),
                      std::generic_category().message(errno));
    }
    struct stat status{};
    posix::check(lstat(folder.c_str(), &status), folder);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077) != 0) {
        throw Failure(Status::lab,
                      "{} is not a folder that only you can reach; remove it, or set WEFT_STATE to "
                      "one that is",
                      folder.string());
    }
    return folder;
}

} // namespace

Lab::Lab(std::string name) : name_(std::move(name)) {
    const auto is_allowed = [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
    };
    if (name_.empty() || name_.size() > 64 || name_[0] == '.' || name_[0] == '-' ||
        !std::ranges::all_of(name_, is_allowed)) {
        throw Failure(
            Status::usage,
            R"(bad lab name "{}"; use up to 64 letters, digits, "_", "." and "-", not starting with the last two)",
            printable(name_));
    }
    folder_ = state_folder() / (name_ + ".lab");
}

std::vector<Lab> Lab::all() {
    std::vector<Lab> labs;
    for (const fs::directory_entry& entry : fs::directory_iterator{state_folder()}) {
        if (entry.path().extension() == lock_suffix) {
            labs.emplace_back(entry.path().stem());
        }
    }
    std::erase_if(labs, [](const Lab& lab) { return !lab.is_running(); });
    std::ranges::sort(labs, {}, &Lab::name);
    return labs;
}

Path Lab::lock_file() const { return folder_.parent_path() / (name_ + lock_suffix); }

bool Lab::is_running() const {
    const posix::Fd file{open(lock_file().c_str(), O_RDONLY | O_CLOEXEC)};
    struct flock lock{.l_type = F_WRLCK};
    return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

posix::Fd Lab::try_lock() const {
    posix::Fd file = posix::open(lock_file(), O_RDWR | O_CREAT);
    struct flock lock{.l_type = F_WRLCK};
    return fcntl(file.get(), F_OFD_SETLK, &lock) == 0 ? std::move(file) : posix::Fd{};
}

posix::Fd Lab::claim(const Plan& plan) const {
    posix::Fd lock = try_lock();
    if (!lock) {
        throw Failure(Status::lab,
                      R"(the lab "{}" is already running; end it with {}, or choose another --lab)",
                      name_, command("down"));
    }
    remove_folder();
    fs::create_directory(folder_);
    write_file(folder_ / "plan", plan.serialize());
    return lock;
}

Failure Lab::not_running() const {
    return {Status::lab, R"(the lab "{}" is not running; start it with {})", name_, command("up")};
}

Plan Lab::plan() const {
    const std::string bytes = read_file(folder_ / "plan");
    if (bytes.empty()) {
        throw not_running();
    }
    return Plan::deserialize(bytes);
}

void Lab::set_supervisor(pid_t supervisor) const {
    write_file(folder_ / "keeper", std::to_string(supervisor));
}

void Lab::stop() const {
    using namespace std::chrono_literals;
    constexpr auto step = 20ms;
    for (std::chrono::milliseconds left = 60s; is_running(); left -= step) {
        if (const std::string supervisor = read_file(folder_ / "keeper"); !supervisor.empty()) {
            kill(std::stoi(supervisor), left > 0ms ? SIGTERM : SIGKILL);
            kill(std::stoi(supervisor), SIGCONT);
        }
        std::this_thread::sleep_for(step);
    }
}

void Lab::remove() const {
    if (fs::exists(folder_)) {
        if (const posix::Fd lock = try_lock()) {
            remove_folder();
        }
    }
}

/// WEFT_STATE may be a folder that has the user's own things too.
void Lab::remove_folder() const {
    if (fs::exists(folder_) && !fs::is_empty(folder_) && !fs::exists(folder_ / "plan") &&
        !fs::exists(folder_ / "plan.new")) {
        throw Failure(Status::lab, "{} is not a lab's folder; move it, or choose another --lab",
                      folder_.string());
    }
    if (fs::exists(folder_)) { // the plan goes last, in case we are interrupted
        for (const fs::directory_entry& entry : fs::directory_iterator{folder_}) {
            if (entry.path().stem() != "plan") {
                fs::remove_all(entry);
            }
        }
    }
    fs::remove_all(folder_);
}

void Lab::record_failure(const std::string& part, const Failure& failure) const {
    if (!this->failure(part)) {
        write_file(guest_file(part, failure_suffix),
                   static_cast<char>(failure.status()) + std::string{failure.what()});
    }
}

void Lab::forget_failure(const std::string& part) const {
    fs::remove(guest_file(part, failure_suffix));
}

std::optional<Failure> Lab::failure(const std::string& part) const {
    const std::string record = read_file(guest_file(part, failure_suffix));
    return record.empty()
               ? std::nullopt
               : std::optional{Failure(static_cast<Status>(record[0]), "{}", record.substr(1))};
}

void Lab::check(const std::string& guest) const {
    const bool running = is_running();
    for (const std::string& part : {std::string{}, guest}) {
        if (const auto found = failure(part)) {
            throw Failure{*found};
        }
    }
    if (!running) {
        throw not_running();
    }
    if (!guest.empty() && is_stopped(guest)) {
        throw Failure(Status::lab, "{} is stopped; start it with {}", guest,
                      command("node start " + guest));
    }
}

bool Lab::is_stopped(const std::string& guest) const {
    return fs::exists(guest_file(guest, stopped_mark));
}

ManagerState Lab::manager_state(const ManagerPlan& manager) const {
    const std::string record = read_file(folder_ / ("opensm.state" + manager.suffix));
    return record.empty() ? ManagerState::starting : static_cast<ManagerState>(record[0]);
}

void Lab::set_manager_state(const ManagerPlan& manager, ManagerState state) const {
    write_file(folder_ / ("opensm.state" + manager.suffix),
               std::string(1, static_cast<char>(state)));
}

bool Lab::answers(const std::string& guest) const {
    return fs::exists(guest_file(guest, ssh_socket));
}

std::string Lab::state(const Plan& plan) const {
    if (failure({}) || std::ranges::any_of(plan.guests, [this](const Guest& guest) {
            return failure(guest.name).has_value();
        })) {
        return "failed";
    }
    return std::ranges::all_of(
               plan.guests,
               [this](const Guest& guest) { return answers(guest.name) || is_stopped(guest.name); })
               ? "running"
               : "starting";
}

} // namespace weft::lab
