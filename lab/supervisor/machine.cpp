// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/machine.hpp"

#include "host/plan.hpp"
#include "supervisor/supervisor.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/cancel_after.hpp>

namespace weft::lab {

using namespace std::chrono_literals;

Machine::Machine(Supervisor& lab, const fabric::Host& own, const std::string& console)
    : host(own), lab_(lab), console_(lab.folder, console, name()), agent_(lab.loop) {
    lab.loop.start(serve(posix::listen_at(lab.folder.path() / (name() + qemu::sftp_socket)),
                         "exec " + program("/usr/lib/openssh/sftp-server"), {}));
}

std::string Machine::program(const Path& in_a_guest) const {
    return host.is_native() ? Path{host::scripts_folder} / "layer" / in_a_guest.filename()
                            : in_a_guest;
}

Task<> Machine::start() {
    co_await lab_.loop.until([this] { return !is_on_ || (!failure_ && !is_stopped_); });
    if (!std::exchange(is_on_, true)) {
        is_stopped_ = false;
        failure_.reset();
        lab_.loop.start(live());
    }
}

Task<bool> Machine::stop() {
    const Child saver = start_saving();
    const bool has_saved =
        co_await lab_.loop.until([&] { return !saver.is_running(); }, saving_timeout);
    is_stopped_ = true;
    failure_.reset();
    lab_.loop.notify();
    co_await lab_.loop.until([this] { return !is_on_ || !is_stopped_; });
    co_return has_saved;
}

api::GuestState Machine::state() const {
    using enum api::GuestState;
    if (failure_ || is_stopped_) {
        return failure_ && failure_->status() == Status::panic ? panicked : stopped;
    }
    return answers() ? running : booting;
}

void Machine::check() const {
    lab_.check();
    if (failure_) {
        throw Failure{*failure_};
    }
    if (is_stopped_) {
        throw Failure(Status::lab, "{} is stopped; start it with {}", name(),
                      lab_.folder.command("node start " + name()));
    }
}

Task<> Machine::wait_for_answer(std::function<void()> also_check) {
    if (!co_await lab_.loop.until([&] { return also_check(), check(), answers(); }, step_timeout)) {
        throw Failure(Status::lab,
                      "{} has not answered in {}. Its console ends:\n{}\n{} has all of it", name(),
                      step_timeout, console_.tail(15), lab_.folder.command("logs " + name()));
    }
}

Child Machine::run(const std::string& script, Log* log) {
    const std::shared_ptr<Session> session = agent_.start(script);
    session->consume_output(std::bind_front(&Log::write, log != nullptr ? log : &lab_.log));
    return Child{session};
}

Task<> Machine::serve(posix::Fd listener, std::string script, std::function<void()> also_check) {
    Stream waiting = make_stream(lab_.loop.executor, std::move(listener));
    waiting.native_non_blocking(true);
    for (std::list<Child> sessions;;) {
        if (also_check) {
            co_await waiting.async_wait(Stream::wait_read, asio::cancel_after(1s, asio::as_tuple));
            also_check();
        } else {
            co_await waiting.async_wait(Stream::wait_read);
        }
        sessions.remove_if(std::not_fn(&Child::is_running));
        if (const posix::Fd client{
                accept4(waiting.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)}) {
            const std::shared_ptr<Session> session = agent_.start(script, Medium::socket);
            session->attach_socket(client);
            sessions.emplace_back(session);
        } else if (errno == ENOTSOCK || errno == EINVAL) {
            refuse("the attached descriptor is not a socket that listens");
        } else if (errno != EAGAIN) { // such as no descriptor to spare
            co_await sleep_for(100ms);
        }
    }
}

void Machine::set_unplugged(uint32_t adapter, bool is_unplugged) {
    slots_[adapter].is_unplugged = is_unplugged;
    update_slot(adapter);
}

void Machine::count_removal(uint32_t adapter, bool starts) {
    starts ? ++slots_[adapter].removals : --slots_[adapter].removals;
    update_slot(adapter);
}

unsigned Machine::slot_of(uint32_t adapter) const {
    const std::span<const uint32_t> hcas = host.hcas();
    const auto place = std::ranges::find(hcas, adapter);
    return place != hcas.end() ? place - hcas.begin() + 1 : 0;
}

void Machine::update_slot(uint32_t adapter) {
    Slot& slot = slots_[adapter];
    const bool is_out = slot.is_unplugged || slot.removals != 0;
    if (slot_of(adapter) != 0 && std::exchange(slot.is_out, is_out) != is_out) {
        move_hca(adapter, is_out);
    }
}

} // namespace weft::lab
