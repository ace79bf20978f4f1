// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/telemetry.hpp"
#include "cli/command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace weft::cli {
namespace {

posix::Fd open_output(const std::string& file) {
    posix::Fd output{file == "-"
                         ? dup(STDOUT_FILENO)
                         : open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (!output) {
        refuse("cannot write {}: {}", printable(file), std::generic_category().message(errno));
    }
    if (isatty(output.get()) != 0) {
        refuse("a capture is not text; pipe it, as in: weft capture "
               "switch1:1 -w - | wireshark -k -i -");
    }
    return output;
}

/// Returns false when the stream has ended, or a pipe's reader has gone.
bool copy_some(const posix::Fd& stream, const posix::Fd& output) {
    std::vector<char> buffer(256 << 10);
    const ssize_t size =
        posix::check(read(stream.get(), buffer.data(), buffer.size()), "reading the capture");
    for (ssize_t done = 0; done < size;) {
        const ssize_t written = write(output.get(), &buffer[done], size - done);
        if (written < 0 && errno == EPIPE) {
            return false;
        }
        done += posix::check(written, "writing the capture");
    }
    return size != 0;
}

int record(const lab::LabFolder& lab, const api::StartCapture& request, const std::string& file) {
    auto [stream, fabrics_end] = posix::socket_pair();
    // Start the capture before opening the file, so that a wrong port does not truncate it.
    const api::StopCapture stop{ask(lab, request, {fabrics_end.get()})["id"]};
    fabrics_end = {};
    const posix::Fd output = open_output(file);
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGPIPE});
    say("capturing at " + printable(request.port));
    for (bool going = true; going;) {
        std::array<pollfd, 3> ready{
            {{stream.get(), POLLIN}, {signals.get(), POLLIN}, {output.get(), 0}}};
        poll(ready.data(), ready.size(), -1);
        if (take_signal(signals) != 0) {
            ask(lab, stop);
        }
        going = ready[2].revents == 0 && (ready[0].revents == 0 || copy_some(stream, output));
    }
    try {
        const Json counts = ask(lab, stop);
        say(weft::format("{} packets captured, {} dropped", text_of(counts["captured"]),
                         text_of(counts["dropped"])));
    } catch (const std::runtime_error&) {
        say("the lab has ended, and so has the capture");
    }
    return 0;
}

} // namespace

void add_capture(CLI::App& app, Invocation& invocation) {
    const auto request = std::make_shared<api::StartCapture>();
    const auto file = std::make_shared<std::string>();
    CLI::App& command =
        add_lab_command(app, invocation, "capture",
                        "Write a port's packets, both ways, for Wireshark, until interrupted",
                        [=, &invocation] { return record(invocation.lab(), *request, *file); });
    add_operand(command, "port", request->port, "NODE:PORT")->required();
    add_value(command, "-w,--write", *file, "FILE",
              R"(A file or a named pipe; "-" is standard output)")
        ->required();
    add_value(command, "-c,--count", request->count, "N", "Stop after this many packets")
        ->check(CLI::PositiveNumber.description(""));
    add_value(command, "-s,--snap-length", request->snap_length, "N",
              "Keep only this many bytes of each")
        ->check(CLI::Range(8, 65535).description(""));
}

} // namespace weft::cli
