// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// weft-supervisor: the process that owns a lab. "weft up" starts it.
//
// usage: weft-supervisor LAB
//
// Descriptor 3 is the lab's lock, and 4 the API's listener. 5 is a tether: if it closes before a
// byte comes, whoever started the lab has gone, and the lab ends.
#include "supervisor/call.hpp"

#include <boost/asio/io_context.hpp>
#include <fcntl.h>
#include <iostream>
#include <sys/file.h>
#include <sys/resource.h>

namespace {

using namespace weft;
using namespace std::chrono_literals;

enum Descriptor : uint8_t { lock_fd = 3, listener_fd, tether_fd };

/// Drops the working directory and descriptors inherited from the caller, so as not to hold them.
void detach() {
    std::filesystem::current_path("/");
    close_range(lock_fd, tether_fd, CLOSE_RANGE_CLOEXEC);
    close_range(tether_fd + 1, ~0U, 0);
    adopt_orphans();
    listen(listener_fd, SOMAXCONN); // again, so that SO_PEERCRED gives clients our PID
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 1 << 16));
    setrlimit(RLIMIT_NOFILE, &files);
}

Task<> end_lab(lab::Supervisor& lab) { co_await lab.end(); }

Task<> take_signals(lab::Supervisor& lab, posix::Fd signals) {
    Stream waiting = make_stream(lab.loop.executor, signals.duplicate());
    for (;;) {
        co_await waiting.async_wait(Stream::wait_read);
        while (const int number = take_signal(signals)) {
            if (number == SIGCHLD) {
                lab.loop.reap();
            } else if (number != SIGPIPE) {
                lab.loop.start(end_lab(lab));
            }
        }
    }
}

Task<> hold_tether(lab::Supervisor& lab) {
    bool is_released = false;
    co_await lab.loop.read_all(posix::Fd{tether_fd},
                               [&](std::string_view bytes) { is_released |= !bytes.empty(); });
    if (!is_released) {
        co_await lab.end();
    }
}

Task<> run_lab(lab::Supervisor& lab, const lab::Router& router) {
    co_await lab.run();
    for (unsigned tries = 0; !router.is_idle() && tries < 500; ++tries) { // for the last replies
        co_await sleep_for(2ms);
    }
    kill_descendants();
    _exit(0);
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 2) {
        refuse(R"(only "weft up" can start this)");
    }
    const lab::LabFolder folder{argv[1]};
    detach();
    posix::Fd signals = posix::catch_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGPIPE});
    // While these are held, "weft image prune" leaves the image alone, and systemd-tmpfiles, which
    // clears old files from /tmp, leaves the lab's.
    const std::array held{posix::open(folder.layer() / "..", O_RDONLY),
                          posix::open(folder.path().parent_path(), O_RDONLY)};
    for (const posix::Fd& each : held) {
        flock(each.get(), LOCK_SH);
    }
    asio::io_context context{1};
    lab::Supervisor lab{context.get_executor(), folder,
                        unpack<lab::Plan>(read_file(folder.plan()))};
    lab::Router router{lab};
    lab.loop.start(take_signals(lab, std::move(signals)));
    lab.loop.start(run_lab(lab, router));
    lab.loop.start(hold_tether(lab));
    lab.loop.start(router.serve(posix::Fd{listener_fd}));
    dup2(STDOUT_FILENO, STDERR_FILENO); // until now, errors went to whoever started us
    context.run();
} catch (const std::exception& error) {
    std::cerr << "weft-supervisor: " << error.what() << '\n';
    return 1;
}
