// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/server.hpp"

#include "machine/files.hpp"

#include <malloc.h>
#include <sys/socket.h>

namespace weft::daemon {
namespace {

/// While polling, how often to check the sockets for trapped accesses. Each check is a system call.
constexpr link::Time socket_interval = std::chrono::microseconds{10};

/// Kernel clients wait for interrupts and keep many requests in flight, so a short delay costs them
/// less than a trap for each doorbell. The kernel context's doorbells are therefore polled at this
/// interval until the context falls idle.
constexpr link::Time nap = std::chrono::microseconds{50};

constexpr link::Time release_delay = std::chrono::seconds{1};

fabric::Topology take_topology(FabricPlan& plan) {
    return {std::exchange(plan.nodes, {}), std::exchange(plan.cables, {})};
}

link::Time read_clock() { return std::chrono::steady_clock::now().time_since_epoch(); }

} // namespace

Server::Slot::Slot(Server& server, uint32_t node, hca::Seat place,
                   const std::filesystem::path& socket)
    : index(node), seat(place), adapter(server.fabric_.adapter(node)),
      listener(server.reactor_, posix::listen_at(socket),
               [this, &server] { server.accept_client(*this); }) {
    adapter.await_driver();
}

Server::Server(FabricPlan plan, const std::filesystem::path& folder, posix::Fd supervisor,
               PollPolicy policy)
    : fabric_(take_topology(plan), {plan.shards, plan.rank, plan.ranks}),
      policy_(std::move(policy)), umad_(reactor_, folder / umad::socket_name, fabric_, mad_layers_),
      supervisor_(
          reactor_, std::move(supervisor), [this] { read_requests(); }, posix::Connection::full) {
    fabric_.route_adaptively(plan.adaptive_sls);
    if (plan.managers_stop_at_hdr) {
        fabric_.expect_managers_that_stop_at_hdr();
    }
    add_natives(plan, folder);
    for (const uint32_t index : plan.driven) {
        const std::filesystem::path socket = folder / qemu::adapter_socket(index);
        if (!fabric_.is_here(index)) {
            continue;
        }
        if (auto* nic = fabric_.node_as<fabric::PlainNic>(index)) {
            nics_.emplace_back(reactor_, *nic, socket);
        } else if (!fabric_.adapter(index).awaits_driver()) {
            const bool is_beside = std::ranges::count(plan.vfs_beside_pfs, index) != 0;
            slots_.emplace_back(*this, index, is_beside ? hca::Seat::beside_pf : hca::Seat::alone,
                                socket);
        }
    }
    for (const uint32_t index : plan.lent_vfs) {
        slots_.emplace_back(*this, index, hca::Seat::lent,
                            folder / qemu::adapter_socket(index, true));
    }
    // The driven ports just went down to wait for their VMs. That must not count as a link down.
    fabric_.forget_history();
    supervisor_.read_more_at_once();
    daemon_ = std::make_unique<Daemon>(reactor_, fabric_, natives_, std::move(plan),
                                       [this](const Message& message) { send(message); });
}

void Server::add_natives(const FabricPlan& plan, const std::filesystem::path& folder) {
    for (const NativePlan& host : plan.natives) {
        std::vector<hca::Adapter*> adapters;
        adapters.reserve(host.adapters.size());
        for (const uint32_t index : host.adapters) {
            adapters.push_back(&fabric_.adapter(index));
        }
        std::filesystem::create_directories(folder / host_folder(host.name));
        natives_.add(host.name, adapters, folder / host_folder(host.name) / WEFT_SOCKET_NAME);
    }
    natives_.catch_up = [this] {
        if (const link::Time now = read_clock(); !daemon_->simulator && !is_held(now)) {
            work(now, false);
        }
    };
    for (const std::string& guest : plan.guests_on_lan) {
        natives_.lan.add_guest(reactor_, folder / (guest + qemu::ethernet_socket));
    }
}

void Server::read_requests() {
    for (uint32_t size = 0; supervisor_.input().size() >= sizeof size;) {
        const auto* input = reinterpret_cast<const char*>(supervisor_.input().data());
        std::memcpy(&size, input, sizeof size);
        if (supervisor_.input().size() - sizeof size < size) {
            return;
        }
        auto request = unpack<Message>({input + sizeof size, size});
        std::vector<posix::Fd> attached = supervisor_.consume(sizeof size + size);
        attached.resize(1);
        daemon_->answer(std::move(request), std::move(attached.front()));
    }
}

/// Drops timeline events once 64 MiB is queued, as happens if the supervisor has been stopped.
void Server::send(const Message& message) {
    constexpr size_t longest_backlog = 64 << 20;
    if (supervisor_.backlog() < longest_backlog ||
        message.name != name_of_type<api::TimelineEvent>()) {
        const std::string frame = message.frame();
        supervisor_.write(as_bytes(std::span{frame}));
        supervisor_.flush();
    }
}

void Server::accept_client(Slot& slot) {
    posix::Fd socket{accept4(slot.listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (socket && (!slot.session || slot.session->connection().is_closed())) {
        slot.session.reset();
        slot.session =
            std::make_unique<device::Session>(reactor_, std::move(socket), slot.adapter, slot.seat);
        slot.session->function().on_unshared_memory = [this, &slot] {
            daemon_->report_unshared_memory(slot.index);
        };
    }
}

template <class Look> bool Server::any_function(Look look) {
    bool rung = natives_.any_function(look);
    for (const Slot& slot : slots_) {
        rung |= slot.session && look(slot.session->function().hca());
    }
    return rung;
}

/// QEMU does not use posted writes for a device with a mappable BAR, so a vCPU awaits each reply.
unsigned Server::blocked_vcpus() const {
    return static_cast<unsigned>(std::ranges::count_if(slots_, [](const Slot& slot) {
        return slot.session && slot.session->connection().has_output();
    }));
}

/// Returns whether a QEMU has disconnected.
bool Server::send_replies() {
    bool gone = false;
    for (Slot& slot : slots_) {
        if (slot.session) {
            slot.session->connection().flush();
            if (slot.session->connection().is_closed()) {
                slot.session.reset();
                gone = true;
            }
        }
    }
    std::ranges::for_each(nics_, &device::NicSocket::flush);
    natives_.lan.flush();
    return gone;
}

/// Returns whether another rank has sent anything.
bool Server::hear_ranks() {
    if (!daemon_->ranks) {
        return false;
    }
    const bool has_heard = daemon_->ranks->pump();
    if (daemon_->ranks->is_closed()) {
        daemon_->give_up_on_ranks();
    }
    return has_heard;
}

void Server::work(link::Time now, bool dispatched) {
    fabric::Shards& shards = fabric_.shards();
    const bool rung = any_function([now](hca::Function& function) { return function.poll(now); });
    if (rung || dispatched || now >= deadline_ || shards.has_work()) {
        // Only a guest gains from being polled for, and work that a program on the host brought is
        // no sign of more from a guest.
        const bool has_hosts = !slots_.empty() || !natives_.by_name.empty();
        const bool for_a_guest =
            rung || (shards.has_work() && (dispatched ? blocked_vcpus() != 0 : has_hosts));
        deadline_ = shards.run_turn(now).value_or(link::Time::max());
        if (for_a_guest) {
            policy_.note_work(now);
        }
        release_at_ = std::min(release_at_, now + release_delay);
    }
    if (now >= release_at_) {
        release_memory();
    }
}

/// Returns to the OS the memory that traffic, guests' objects and large replies have left unused.
[[gnu::noinline]] void Server::release_memory() {
    release_at_ = link::Time::max();
    fabric_.shards().shrink();
    malloc_trim(0);
}

/// Returns nullopt if no timer is pending, so that only a descriptor can bring more work.
std::optional<link::Time> Server::time_to_sleep(link::Time now) {
    const bool naps = any_function([](hca::Function& function) {
        return function.doorbells() != nullptr &&
               function.doorbells()->is_awake(WEFT_KERNEL_CONTEXT);
    });
    const link::Time end = std::min({deadline_, release_at_, naps ? now + nap : link::Time::max()});
    return end == link::Time::max() ? std::nullopt : std::optional{end - now};
}

void Server::run() {
    while (!supervisor_.is_closed()) {
        try {
            daemon_->simulator ? await_request() : run_in_real_time();
        } catch (const RankLink::Gone&) { // weft-rank is ending this part too
            continue;
        }
    }
    answer_last_requests();
}

/// A simulation advances only on request.
void Server::await_request() {
    umad_.flush(true);
    hear_ranks();
    if (daemon_->ranks) {
        fabric_.shards().spread_news();
    }
    reactor_.wait(may_sleep() ? std::nullopt : std::optional{link::Time{}});
    reactor_.dispatch();
}

/// Answers pending requests before exit. QEMU would wait out its timeout for a reply even on a
/// closed socket, and a VM that the user runs outlives this process.
void Server::answer_last_requests() {
    constexpr unsigned most_reads = 100;
    for (const Slot& slot : slots_) {
        if (slot.session) {
            slot.session->connection().refuse_more();
        }
    }
    for (unsigned reads = 0; reads < most_reads; ++reads) {
        reactor_.wait(link::Time{});
        reactor_.dispatch();
        send_replies();
    }
}

/// Whether traffic must wait for the reader of a capture.
bool Server::is_held(link::Time now) {
    return !daemon_->captures.are_idle() && daemon_->captures.flush(now);
}

/// Returns whether traffic must wait.
bool Server::work_unless_held(link::Time now, bool dispatched) {
    if (daemon_->ranks) {
        fabric_.shards().advance_clock(now);
        deadline_ = hear_ranks() ? now : deadline_;
    }
    if (is_held(now)) {
        deadline_ = now;
        return true;
    }
    work(now, dispatched);
    return is_held(now);
}

void Server::run_in_real_time() {
    fabric::Shards& shards = fabric_.shards();
    link::Time next_socket_check{};
    bool dispatched = false;

    while (!supervisor_.is_closed() && !daemon_->simulator) {
        const link::Time now = read_clock();
        const bool held = work_unless_held(now, dispatched);
        // Work before replying: a vCPU that is blocked on its reply leaves its core to us.
        const bool awake = !held && (shards.has_work() ||
                                     policy_.should_poll(now, dispatched ? blocked_vcpus() : 0) ||
                                     any_function([](hca::Function& function) {
                                         return function.doorbells() != nullptr &&
                                                function.doorbells()->sleep(WEFT_KERNEL_CONTEXT);
                                     }));
        const bool program_gone = umad_.flush(dispatched);
        if ((std::exchange(dispatched, false) && send_replies()) || program_gone) {
            deadline_ = now; // the disconnection may have raised a trap to send
        }
        if (awake && now < next_socket_check) {
            continue;
        }
        next_socket_check = now + socket_interval;
        std::optional<link::Time> timeout = held ? std::chrono::milliseconds{1} : link::Time{};
        if (!awake && !held && !daemon_->simulator && may_sleep()) {
            timeout = time_to_sleep(now);
        }
        if (reactor_.wait(timeout)) {
            shards.advance_clock(read_clock());
            reactor_.dispatch();
            dispatched = true;
        }
    }
}

} // namespace weft::daemon
