// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cables.hpp"

#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <system_error>
#include <unistd.h>
#include <utility>
#include <vector>

namespace weft::rank {
namespace {

using daemon::RankRings;

void send_file(int socket, int file) {
    char byte = '.';
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof file)> control{};
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof file);
    std::memcpy(CMSG_DATA(header), &file, sizeof file);
    if (sendmsg(socket, &message, 0) != 1) {
        throw std::system_error(errno, std::generic_category(), "sendmsg");
    }
}

RankRings& share_rings(int socket) {
    const int file = memfd_create("weft-rings", MFD_CLOEXEC);
    void* start =
        file >= 0 && ftruncate(file, sizeof(RankRings)) == 0
            ? mmap(nullptr, sizeof(RankRings), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
            : MAP_FAILED;
    if (start == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "making the rings");
    }
    send_file(socket, file);
    ::close(file);
    return *static_cast<RankRings*>(start);
}

} // namespace

Cables::Cables(int socket, int tag) : socket_(socket), tag_(tag), rings_(share_rings(socket)) {}

bool Cables::advance() {
    rings_.relay.wish.store(RankRings::Sleeper::nothing, std::memory_order_relaxed);
    const bool has_sent = send();
    return receive() || has_sent;
}

bool Cables::send() {
    const uint64_t before = sent_;
    while (const auto record = socket_ >= 0 ? rings_.outward.read(sent_) : std::nullopt) {
        MPI_Isend(record->bytes.data(), static_cast<int>(record->bytes.size()), MPI_BYTE,
                  static_cast<int>(record->rank), tag_, MPI_COMM_WORLD,
                  &sends_.emplace_back(Send{MPI_REQUEST_NULL, sent_ = record->end}).request);
    }
    for (int is_done = 0; !sends_.empty(); sends_.pop_front()) {
        MPI_Test(&sends_.front().request, &is_done, MPI_STATUS_IGNORE);
        if (is_done == 0) {
            break;
        }
        rings_.outward.release(sends_.front().end);
        rings_.fabric.wake(socket_, RankRings::Sleeper::records_or_room);
    }
    return sent_ != before;
}

bool Cables::receive() {
    int is_there = 0;
    int size = 0;
    MPI_Status found;
    MPI_Iprobe(MPI_ANY_SOURCE, tag_, MPI_COMM_WORLD, &is_there, &found);
    if (is_there == 0) {
        return false;
    }
    MPI_Get_count(&found, MPI_BYTE, &size);
    if (socket_ < 0) {
        std::vector<std::byte> dropped(size);
        MPI_Recv(dropped.data(), size, MPI_BYTE, found.MPI_SOURCE, tag_, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        return true;
    }
    const auto record = rings_.inward.reserve(found.MPI_SOURCE, size);
    lacks_room_ = !record;
    if (record) {
        MPI_Recv(record->bytes.data(), size, MPI_BYTE, found.MPI_SOURCE, tag_, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        rings_.inward.write(*record);
        rings_.fabric.wake(socket_);
    }
    return !lacks_room_;
}

bool Cables::may_sleep() {
    rings_.relay.wish =
        lacks_room_ ? RankRings::Sleeper::records_or_room : RankRings::Sleeper::records;
    return socket_ < 0 || !rings_.outward.read(sent_);
}

void Cables::read_socket() {
    std::array<char, 64> bytes{};
    const ssize_t size = recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        close();
    }
}

void Cables::close() {
    if (socket_ >= 0) {
        ::close(std::exchange(socket_, -1));
    }
}

} // namespace weft::rank
