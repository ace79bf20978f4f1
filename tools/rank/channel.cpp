// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "channel.hpp"

#include <algorithm>
#include <cerrno>
#include <sys/socket.h>
#include <unistd.h>
#include <utility>

namespace weft::rank {

using daemon::RankMessage;

void Sends::start(int rank, int tag, std::span<const std::byte> bytes) {
    Send& send = sends_.emplace_back(Send{{bytes.begin(), bytes.end()}});
    MPI_Isend(send.bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, tag,
              MPI_COMM_WORLD, &send.request);
}

bool Sends::advance() {
    sends_.remove_if([](Send& send) {
        int is_done = 0;
        MPI_Test(&send.request, &is_done, MPI_STATUS_IGNORE);
        return is_done != 0;
    });
    return !sends_.empty();
}

bool Channel::advance() {
    const bool has_read = socket_ >= 0 && read();
    return (written_ != output_.size() && write()) || has_read;
}

bool Channel::read() {
    constexpr size_t at_once = 256 << 10;
    input_.resize(std::max(input_.size(), filled_ + at_once));
    const ssize_t size = recv(socket_, &input_[filled_], at_once, MSG_DONTWAIT);
    if (size <= 0) {
        if (size == 0 || errno != EAGAIN) {
            close();
        }
        return false;
    }
    std::span<const std::byte> rest = std::span{input_}.first(filled_ + size);
    while (const auto rank_message = RankMessage::first_of(rest)) {
        sends_.start(static_cast<int>(rank_message->rank), tag_, rank_message->bytes);
        rest = rest.subspan(rank_message->whole_size());
    }
    std::memmove(input_.data(), rest.data(), rest.size());
    filled_ = rest.size();
    return true;
}

bool Channel::write() {
    const ssize_t size =
        send(socket_, &output_[written_], output_.size() - written_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN) {
        close();
    }
    written_ += std::max<ssize_t>(size, 0);
    if (2 * written_ >= output_.size()) { // so that each byte is moved at most once
        output_.erase(output_.begin(),
                      output_.begin() + static_cast<ptrdiff_t>(std::exchange(written_, 0)));
    }
    return size > 0;
}

void Channel::take(const MPI_Status& found) {
    int size = 0;
    MPI_Get_count(&found, MPI_BYTE, &size);
    const RankMessage::Heading heading{static_cast<uint32_t>(found.MPI_SOURCE),
                                       static_cast<uint32_t>(size)};
    const size_t start = output_.size();
    output_.resize(start + sizeof heading + size);
    std::memcpy(&output_[start], &heading, sizeof heading);
    MPI_Recv(output_.data() + start + sizeof heading, size, MPI_BYTE, found.MPI_SOURCE, tag_,
             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (socket_ < 0) {
        output_.clear();
    }
}

void Channel::close() {
    if (socket_ >= 0) {
        ::close(std::exchange(socket_, -1));
    }
    output_.clear();
    written_ = 0;
}

} // namespace weft::rank
