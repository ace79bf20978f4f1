// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/session.hpp"

#include "agent/protocol.h"
#include "supervisor/agent_link.hpp"

#include <fcntl.h>
#include <sys/socket.h>

namespace weft::lab {

Session::Attached::Attached(const asio::any_io_executor& executor, const posix::Fd& fd)
    : flags(fcntl(fd.get(), F_GETFL)), stream(make_stream(executor, fd.duplicate())) {}

Session::Attached::~Attached() { fcntl(stream.native_handle(), F_SETFL, flags); }

Session::~Session() {
    if (!exit_status_) {
        link_.send(id_, AGENT_HANG_UP);
    }
    link_.forget(id_);
}

void Session::signal(int number) {
    link_.send(id_, AGENT_HANG_UP);
    link_.forget(id_);
    exit_status_ = exit_status_.value_or(128 + number);
    finish();
}

void Session::resize_terminal(uint16_t rows, uint16_t columns) {
    link_.send(id_, AGENT_RESIZE, 0, uint32_t{rows} << 16 | columns);
}

void Session::consume_output(EventLoop::Consumer consume) {
    consume_ = std::move(consume);
    end_input();
}

void Session::attach(std::span<const posix::Fd> streams) {
    for (size_t stream = 0; stream < attached_.size() && !status; ++stream) {
        attached_.at(stream).emplace(link_.loop.executor, streams[stream]);
    }
    read_input();
}

void Session::attach_socket(const posix::Fd& socket) {
    is_socket_ = true;
    attach(std::array{socket.duplicate(), socket.duplicate(), posix::open("/dev/null", O_WRONLY)});
}

void Session::end_input() {
    has_ended_[0] = true;
    link_.send(id_, AGENT_DATA);
}

bool Session::has_output() const { return !output_[1].empty() || !output_[2].empty(); }

std::string Session::take_output(unsigned stream) {
    std::string bytes = std::exchange(output_.at(stream), {});
    if (!bytes.empty() && !exit_status_) {
        link_.send(id_, AGENT_CREDIT, stream, bytes.size());
    }
    return bytes;
}

bool Session::receive(const agent_frame& frame, std::string_view payload) {
    if (frame.kind == AGENT_CREDIT && frame.value <= input_in_flight_) {
        input_in_flight_ -= frame.value;
        read_input();
    } else if (frame.kind == AGENT_DATA && (frame.stream == 1 || frame.stream == 2) &&
               output_.at(frame.stream).size() + payload.size() <= AGENT_WINDOW) {
        output_.at(frame.stream) += payload;
        has_ended_.at(frame.stream) = payload.empty();
        write_output(frame.stream);
    } else if (frame.kind == AGENT_EXIT) {
        exit_status_ = static_cast<uint8_t>(frame.value);
        finish_if_done();
    } else {
        return false;
    }
    return true;
}

void Session::lose() {
    was_lost_ = !exit_status_;
    exit_status_ = exit_status_.value_or(lost);
    finish_if_done();
}

void Session::read_input() {
    std::optional<Attached>& input = attached_[0];
    if (!input || input->is_busy || has_ended_[0] || exit_status_ ||
        input_in_flight_ == AGENT_WINDOW) {
        return;
    }
    input->is_busy = true;
    input->bytes.resize(AGENT_MAX_PAYLOAD);
    input->stream.async_read_some(
        asio::buffer(input->bytes, AGENT_WINDOW - input_in_flight_),
        [weak = weak_from_this()](const boost::system::error_code& /*error*/, size_t size) {
            const std::shared_ptr<Session> self = weak.lock();
            if (self && self->attached_[0]) {
                Attached& from = *self->attached_[0];
                from.is_busy = false;
                self->has_ended_[0] = size == 0;
                self->input_in_flight_ += size;
                self->link_.send(self->id_, AGENT_DATA, std::string_view{from.bytes.data(), size});
                self->read_input();
            }
        });
}

void Session::write_output(unsigned stream) {
    std::optional<Attached>& output = attached_.at(stream);
    if (consume_ && !output_.at(stream).empty()) {
        consume_(take_output(stream));
    } else if (!output) {
        link_.loop.notify();
    }
    if (!output || output->is_busy) {
        return;
    }
    if (output->bytes.empty()) {
        output->bytes = take_output(stream);
    }
    if (output->bytes.empty()) {
        if (is_socket_ && has_ended_.at(stream)) {
            shutdown(output->stream.native_handle(), SHUT_WR);
        }
        finish_if_done();
        return;
    }
    output->is_busy = true;
    output->stream.async_write_some(
        asio::buffer(output->bytes),
        [weak = weak_from_this(), stream](const boost::system::error_code& error, size_t size) {
            const std::shared_ptr<Session> self = weak.lock();
            if (self && self->attached_.at(stream)) {
                Attached& to = *self->attached_.at(stream);
                to.is_busy = false;
                to.bytes.erase(0, error ? std::string::npos : size);
                if (error) { // the script gets SIGPIPE, as if it had written there itself
                    self->link_.send(self->id_, AGENT_STOP, stream, 0);
                }
                self->write_output(stream);
            }
        });
}

void Session::finish_if_done() {
    const auto is_writing = [this](unsigned stream) {
        return attached_.at(stream) && attached_.at(stream)->is_busy;
    };
    if (exit_status_ && !is_writing(1) && !is_writing(2)) {
        finish();
    }
}

void Session::finish() {
    status = exit_status_;
    for (std::optional<Attached>& each : attached_) {
        each.reset();
    }
    link_.loop.notify();
}

} // namespace weft::lab
