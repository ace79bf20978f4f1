// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/failure_artifacts.hpp"

#include <csignal>
#include <fcntl.h>

namespace weft::cli {

using namespace lab;
using namespace std::chrono_literals;

void FailureArtifacts::add_to(CLI::App& command) {
    add_list(command, "--capture", ports_, "NODE:PORT",
             "Record the start of each packet at this port while the command runs");
    command.add_option("--keep", folder_, "Where the logs and captures go if the run fails")
        ->type_name("DIR");
}

/// 512 bytes hold any packet's headers, and a whole MAD.
void FailureArtifacts::start_captures(const Lab& lab) {
    for (const std::string& port : ports_) {
        std::string name = port;
        std::ranges::replace_if(
            name, [](unsigned char each) { return std::isalnum(each) == 0; }, '-');
        const Path& file = files_.emplace_back(lab.folder() / (name + ".pcap"));
        Process& capture =
            captures_.emplace_back(Arguments{installation() / "bin/weft", "capture", "--lab",
                                             lab.name(), "-s", "512", "-w", file, port},
                                   Process::Options{.own_session = true});
        while (!std::filesystem::exists(file)) {
            if (const std::optional<int> status = capture.wait_for(10ms)) {
                files_.pop_back();
                throw Failure(static_cast<Status>(*status),
                              "--capture failed, for the reason above");
            }
        }
    }
}

void FailureArtifacts::keep(const Lab& lab) try {
    for (Process& capture : captures_) {
        capture.signal(SIGTERM);
        capture.wait_for(10s);
    }
    if (!folder_.empty()) {
        copy_out(lab);
        say(std::format("the logs{} are in {}", files_.empty() ? "" : " and captures", folder_));
    } else if (!files_.empty()) {
        say(std::format("the captures are in {}", lab.folder().string()));
    }
} catch (const std::exception& error) {
    warn(std::format("--keep: {}; the lab's own files are in {}", error.what(),
                     lab.folder().string()));
}

void FailureArtifacts::copy_out(const Lab& lab) const {
    const Path folder = folder_;
    std::filesystem::create_directories(folder);
    for (const Path& file : files_) {
        std::filesystem::copy_file(file, folder / file.filename(),
                                   std::filesystem::copy_options::overwrite_existing);
    }
    const posix::Fd logs = posix::open(folder / "logs.txt", O_WRONLY | O_CREAT | O_TRUNC);
    const auto ask = [&] {
        return Process{{installation() / "bin/weft", "logs", "--lab", lab.name()},
                       {.output = logs.get()}}
            .wait_for(20s);
    };
    if (ask() != 0) { // the manager's guest hangs, and a lab that has stopped does not ask it
        lab.stop();
        ask();
    }
}

} // namespace weft::cli
