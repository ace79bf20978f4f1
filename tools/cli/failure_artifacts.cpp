// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/failure_artifacts.hpp"

#include "api/guests.hpp"
#include "api/logs.hpp"
#include "api/telemetry.hpp"

#include <fcntl.h>
#include <sstream>

namespace weft::cli {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

/// Ignores errors and gives up after `timeout`, so that the other artifacts are still kept.
template <class Request>
void try_asking(const lab::LabFolder& lab, const Request& request,
                std::chrono::seconds timeout) try {
    const auto end = std::chrono::steady_clock::now() + timeout;
    for (api::Pending pending{lab, request};
         !pending.poll(50ms) && std::chrono::steady_clock::now() < end;) {
    }
} catch (const Failure&) { // NOLINT(bugprone-empty-catch)
}

} // namespace

void FailureArtifacts::add_to(CLI::App& command) {
    add_list(command, "--capture", ports_, "NODE:PORT",
             "Record the start of each packet at this port while the command runs");
    add_value(command, "--keep", folder_, "DIR",
              "Where the logs, captures and cores go if the run fails");
}

void FailureArtifacts::start_captures(const lab::LabFolder& lab) {
    constexpr uint16_t snap_length = 512; // any packet's headers, and a whole MAD
    for (const std::string& port : ports_) {
        const auto [stream, fabrics_end] = posix::socket_pair();
        const unsigned id =
            ask(lab, api::StartCapture{port, {}, snap_length}, {fabrics_end.get()})["id"];
        std::string name = port;
        std::ranges::replace_if(
            name, [](unsigned char each) { return std::isalnum(each) == 0; }, '-');
        const Path file = lab.path() / (name + ".pcap");
        const posix::Fd output = posix::open(file, O_WRONLY | O_CREAT | O_TRUNC);
        captures_.push_back(
            {id, file,
             std::make_unique<Process>(Arguments{"cat"}, Process::Options{.input = stream.get(),
                                                                          .output = output.get(),
                                                                          .own_session = true})});
    }
}

void FailureArtifacts::keep(const lab::LabFolder& lab, bool has_cores) try {
    for (const Capture& capture : captures_) {
        try_asking(lab, api::StopCapture{capture.id}, 5s);
        capture.writer->wait_for(5s);
    }
    if (folder_.empty()) {
        if (!captures_.empty()) {
            say(weft::format("the captures are in {}", lab.path().string()));
        }
        return;
    }
    fs::create_directories(folder_);
    for (const Capture& capture : captures_) {
        fs::copy_file(capture.file, folder_ / capture.file.filename(),
                      fs::copy_options::overwrite_existing);
    }
    std::ostringstream logs;
    print_logs(logs, api::encode(read_logs(lab, {})));
    write_file(Path{folder_} / "logs.txt", logs.view());
    if (has_cores) {
        copy_cores(lab);
    }
    say(weft::format("the logs{} are in {}", captures_.empty() ? "" : " and captures", folder_));
} catch (const std::exception& error) {
    warn(weft::format("--keep: {}; the lab's own files are in {}", error.what(),
                      lab.path().string()));
}

void FailureArtifacts::copy_cores(const lab::LabFolder& lab) const {
    const Json status = status_of(lab);
    for (const Json& guest : status["guests"]) {
        if (guest["state"] == "running" && guest["native"] == false) {
            const Path cores = fs::absolute(folder_) / (text_of(guest["name"]) + ".cores");
            fs::create_directory(cores);
            try_asking(lab, api::Copy{{text_of(guest["name"]) + ":/var/crash/*"}, cores}, 5min);
            rmdir(cores.c_str()); // succeeds only if there were no cores
        }
    }
}

} // namespace weft::cli
