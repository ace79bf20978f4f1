// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/native_manager.hpp"

#include "config/manager_config.hpp"
#include "config/native.hpp"
#include "config/own_opensm.hpp"

#include <fcntl.h>

namespace weft::lab {

void NativeManager::start() {
    if (process_) {
        return;
    }
    const Path state = folder(lab_, own_);
    std::filesystem::create_directories(state);
    if (const Path lids = staged_manager_config(lab_, own_.suffix) / "guid2lid";
        std::filesystem::exists(lids)) {
        std::filesystem::copy_file(lids, state / "guid2lid",
                                   std::filesystem::copy_options::overwrite_existing);
    }
    const posix::Fd output = posix::open(state / "opensm.out", O_WRONLY | O_CREAT | O_APPEND);
    const std::string own_folder = Lab::inside(own_opensm_folder, "");
    // "-d 2" has it write its log line by line. The user's own may have been built for other paths.
    const Arguments opensm{"env",
                           "OSM_CACHE_DIR=/var/cache/opensm",
                           "OSM_TMP_DIR=/var/log",
                           "LD_LIBRARY_PATH=" + own_folder,
                           "stdbuf",
                           "-oL",
                           own_.program.empty() ? "opensm" : own_folder + "/opensm",
                           "-d",
                           "2",
                           "-F",
                           "/etc/opensm/opensm.conf",
                           "-f",
                           "/var/log/opensm.log",
                           "--guid",
                           std::format("{:#x}", own_.port_guid)};
    process_.emplace(
        native_command(lab_, plan_, SysfsCopy{lab_, own_.node_name},
                       {"--bind", state, "/var/log", "--bind", state, "/var/cache/opensm"}, opensm,
                       own_.suffix),
        Process::Options{.output = output.get(), .errors = output.get()});
    lab_.set_manager_state(own_, ManagerState::running);
}

void NativeManager::stop() {
    if (process_) {
        signal_command(*process_, SIGKILL);
        process_->wait();
        tend();
    }
}

void NativeManager::reload() const {
    if (process_) {
        signal_command(*process_, SIGHUP);
    }
}

void NativeManager::tend() {
    if (process_ && process_->wait_for({})) {
        process_.reset();
        lab_.set_manager_state(own_, ManagerState::stopped);
    }
}

} // namespace weft::lab
