// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api_lab.hpp"

#include "daemon/server.hpp"
#include "supervisor/call.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <csignal>
#include <sys/socket.h>
#include <thread>

namespace weft::test {
namespace {

lab::LabFolder make_folder() {
    std::string state = std::filesystem::temp_directory_path() / "weft-XXXXXX";
    setenv("WEFT_STATE", mkdtemp(state.data()), 1);
    return lab::LabFolder{"test"};
}

/// Coroutines that are still waiting must go before the supervisor that they refer to.
struct Context : asio::io_context {
    using asio::io_context::shutdown;
};

} // namespace

struct ApiLab::Parts {
    lab::LabFolder folder = make_folder();
    posix::Fd lock = folder.claim();
    std::jthread fabric;
    Context context;
    std::optional<lab::Supervisor> supervisor;
    std::optional<lab::Router> router;
    std::jthread loop;
};

ApiLab::ApiLab(const std::string& topology) : parts_(std::make_unique<Parts>()) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    lab::LabOptions options;
    options.vm.values = options.sm.values = {"none"};
    const lab::Source source = lab::Source::load(topology);
    const lab::Plan plan = lab::Plan::from(topology, source, options);

    auto [ours, theirs] = posix::socket_pair();
    parts_->fabric = std::jthread{[part = plan.for_fabric(source.topology), path = folder().path(),
                                   socket = std::move(theirs)]() mutable {
        daemon::Server{part, path, std::move(socket), daemon::PollPolicy::for_this_host()}.run();
    }};
    lab::Supervisor& supervisor =
        parts_->supervisor.emplace(parts_->context.get_executor(), folder(), plan);
    supervisor.loop.start(supervisor.run(std::move(ours)));
    supervisor.loop.start(
        parts_->router.emplace(supervisor).serve(posix::listen_at(folder().api_socket())));
    parts_->loop = std::jthread{[this] { parts_->context.run(); }};
}

ApiLab::~ApiLab() {
    const Path state = folder().path().parent_path();
    parts_->context.stop();
    parts_->loop.join();
    parts_->context.shutdown();
    parts_.reset();
    std::filesystem::remove_all(state);
}

std::string ApiLab::exchange(std::string_view bytes) const {
    const posix::Fd socket = posix::connect_to(folder().api_socket());
    send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    std::string response(1 << 20, 0);
    response.resize(
        std::max<ssize_t>(recv(socket.get(), response.data(), response.size(), MSG_WAITALL), 0));
    return response;
}

void ApiLab::fail(const std::string& cause) const {
    post(parts_->context,
         [this, cause] { parts_->supervisor.value().loop.on_error(std::runtime_error{cause}); });
}

const lab::LabFolder& ApiLab::folder() const { return parts_->folder; }

} // namespace weft::test
