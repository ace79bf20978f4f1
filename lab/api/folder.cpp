// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/folder.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::lab {
namespace {

namespace fs = std::filesystem;

constexpr const char* lock_suffix = ".lock";

/// Avoids $XDG_RUNTIME_DIR, which differs between a login, a cron job and sudo -u.
Path state_folder() {
    const char* chosen = std::getenv("WEFT_STATE");
    Path folder = chosen != nullptr && *chosen != 0 ? fs::absolute(chosen)
                                                    : Path{weft::format("/tmp/weft-{}", geteuid())};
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

LabFolder::LabFolder(std::string name) : name_(std::move(name)) {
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
    path_ = state_folder() / (name_ + ".lab");
}

std::vector<LabFolder> LabFolder::all() {
    std::vector<LabFolder> labs;
    for (const fs::directory_entry& entry : fs::directory_iterator{state_folder()}) {
        if (entry.path().extension() == lock_suffix) {
            labs.emplace_back(entry.path().stem());
        }
    }
    std::erase_if(labs, [](const LabFolder& lab) { return !lab.is_running(); });
    std::ranges::sort(labs, {}, &LabFolder::name);
    return labs;
}

Path LabFolder::lock_file() const { return path_.parent_path() / (name_ + lock_suffix); }

bool LabFolder::is_running() const {
    const posix::Fd file{open(lock_file().c_str(), O_RDONLY | O_CLOEXEC)};
    struct flock lock{.l_type = F_WRLCK};
    return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

posix::Fd LabFolder::try_lock() const {
    posix::Fd file = posix::open(lock_file(), O_RDWR | O_CREAT);
    struct flock lock{.l_type = F_WRLCK};
    return fcntl(file.get(), F_OFD_SETLK, &lock) == 0 ? std::move(file) : posix::Fd{};
}

posix::Fd LabFolder::claim() const {
    posix::Fd lock = try_lock();
    if (!lock) {
        throw Failure(Status::lab,
                      R"(the lab "{}" is already running; end it with {}, or choose another --lab)",
                      name_, command("down"));
    }
    remove_files();
    fs::create_directory(path_);
    write_file(plan(), "");
    return lock;
}

Failure LabFolder::not_running() const {
    return {Status::lab, R"(the lab "{}" is not running; start it with {})", name_, command("up")};
}

void LabFolder::remove() const {
    if (fs::exists(path_)) {
        if (const posix::Fd lock = try_lock()) {
            remove_files();
        }
    }
}

/// Refuses a folder that has no plan file, since WEFT_STATE may also hold the user's own files.
void LabFolder::remove_files() const {
    if (fs::exists(path_) && !fs::is_empty(path_) && !fs::exists(plan()) &&
        !fs::exists(path_ / "plan.new")) {
        throw Failure(Status::lab, "{} is not a lab's folder; move it, or choose another --lab",
                      path_.string());
    }
    if (fs::exists(path_)) { // the plan goes last, in case we are interrupted
        for (const fs::directory_entry& entry : fs::directory_iterator{path_}) {
            if (entry.path().stem() != "plan") {
                fs::remove_all(entry);
            }
        }
    }
    fs::remove_all(path_);
}

} // namespace weft::lab
