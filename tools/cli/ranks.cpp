// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/ranks.hpp"

#include "api/nodes.hpp"
#include "cli/command.hpp"
#include "config/guest_settings.hpp"
#include "daemon/rank_message.hpp"
#include "topology/formats/write.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sstream>
#include <sys/socket.h>

namespace weft::cli {

using daemon::RankMessage;

Ranks::Ranks(uint32_t own, uint32_t count)
    : own_(own), talk_(RankMessage::talk_fd), cables_(RankMessage::cables_fd), heard_(count) {
    for (const posix::Fd* each : {&talk_, &cables_}) {
        posix::check(fcntl(each->get(), F_SETFD, FD_CLOEXEC), "only weft-rank can start a part");
    }
}

void Ranks::agree_on(const fabric::Topology& topology, const lab::Plan& plan) {
    std::ostringstream description;
    write_json(description, topology);
    for (const fabric::Host& host : plan.hosts) {
        description << host.name << '\n';
    }
    description << plan.manager.node << ' ' << plan.shards.value_or(1);
    const std::vector<std::string> digests =
        exchange(std::to_string(std::hash<std::string_view>{}(description.view())));
    for (uint32_t rank = 1; rank < count(); ++rank) {
        if (digests[rank] != digests.front()) {
            refuse("ranks 0 and {} have read different topologies, or been given different "
                   "VMs, managers or shards",
                   rank);
        }
    }
}

void Ranks::share_key(const lab::LabFolder& lab) {
    for (const std::string suffix : {"", ".pub"}) {
        const Path file = lab.path() / (lab::key_file + suffix);
        const std::string key = exchange(own_ == 0 ? read_file(file) : "").front();
        if (!key.empty()) {
            write_file(file, key);
            std::filesystem::permissions(file, std::filesystem::perms::owner_read |
                                                   std::filesystem::perms::owner_write);
        }
    }
}

void Ranks::join(const lab::LabFolder& lab) {
    ask(lab, api::JoinRanks{}, {cables_.get()});
    cables_ = {};
    meet();
}

std::vector<std::string> Ranks::exchange(const std::string& text) {
    for (uint32_t rank = 0; rank < count(); ++rank) {
        if (rank == own_) {
            heard_[rank].push_back(text);
            continue;
        }
        const RankMessage message{rank, as_bytes(std::span{text})};
        const RankMessage::Heading heading = message.heading();
        for (const auto part :
             {std::span<const std::byte>{as_bytes(std::span{&heading, 1})}, message.bytes}) {
            posix::check(::send(talk_.get(), part.data(), part.size(), MSG_NOSIGNAL),
                         "talking to the other ranks");
        }
    }
    std::vector<std::string> all;
    for (std::deque<std::string>& from : heard_) {
        while (from.empty()) {
            listen();
        }
        all.push_back(std::move(from.front()));
        from.pop_front();
    }
    return all;
}

void Ranks::listen() {
    each_look();
    if (pollfd ready{.fd = talk_.get(), .events = POLLIN}; poll(&ready, 1, 50) != 1) {
        return;
    }
    std::array<std::byte, 4096> buffer{};
    const ssize_t size = recv(talk_.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) {
        throw Failure(Status::lab, "weft-rank has ended");
    }
    input_.insert(input_.end(), buffer.begin(), buffer.begin() + size);
    while (const auto message = RankMessage::first_of(input_)) {
        heard_.at(message->rank)
            .emplace_back(reinterpret_cast<const char*>(message->bytes.data()),
                          message->bytes.size());
        input_.erase(input_.begin(),
                     input_.begin() + static_cast<ptrdiff_t>(message->whole_size()));
    }
}

} // namespace weft::cli
