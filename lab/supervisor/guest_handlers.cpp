// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Commands, files and ports of guests, and the files that native programs see.
#include "supervisor/call.hpp"
#include "supervisor/execution.hpp"
#include "supervisor/sysfs_copy.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <set>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

Task<std::vector<Machine*>> choose_machines(Supervisor& lab, const api::Exec& request) {
    check_exec(request);
    std::vector<Machine*> chosen;
    for (Machine& machine : lab.machines) {
        if (request.all && !machine.is_stopped()) {
            chosen.push_back(&machine);
        }
    }
    const api::Texts names = request.node.value_or(api::Texts{});
    for (const std::string& name : names) {
        Machine* machine = co_await lab.find_machine(name);
        if (std::ranges::count(chosen, machine) != 0) {
            refuse("{} is named twice", machine->name());
        }
        chosen.push_back(machine);
    }
    if (chosen.empty()) {
        refuse("the lab has no guest that is running");
    }
    co_return chosen;
}

/// One command in each of some guests, and their output on its way to the client.
class Job {
  public:
    Job(Call& call, const api::Exec& request) : call_(call), request_(request) {}

    Task<> run() {
        Supervisor& lab = call_.lab;
        const std::vector<Machine*> machines = co_await choose_machines(lab, request_);
        for (Machine* machine : machines) {
            co_await machine->wait_for_answer();
        }
        start(machines);
        co_await pass_output_on();
        for (size_t rank = 0; Execution& each : executions_) {
            result.results[rank++].base.status = co_await each.status();
        }
    }

    /// Kills the commands, and passes on the output that they have produced so far.
    Task<> kill() {
        for (Execution& each : executions_) {
            each.signal(SIGKILL);
        }
        co_await call_.lab.loop.until([this] { return have_ended(); }, 10s);
        take_output(true);
    }

    api::ExecResult result;

  private:
    void start(const std::vector<Machine*>& machines) {
        const bool is_attached =
            !call_.exchange.request.attachments.empty() && machines.size() == 1;
        const bool has_size = request_.terminal && call_.exchange.request.attachments.size() == 4;
        std::vector<posix::Fd> streams =
            call_.take_attachments(is_attached ? 3 + int{has_size} : 0);
        const unsigned id = call_.lab.next_command_id();
        std::string hosts;
        for (const Machine* machine : machines) {
            hosts += (hosts.empty() ? "" : ",") + machine->name();
        }
        for (Machine* machine : machines) {
            api::Exec own = request_;
            own.env = {weft::format("WEFT_RANK={}", executions_.size()),
                       weft::format("WEFT_SIZE={}", machines.size()), "WEFT_HOSTS=" + hosts};
            append(*own.env, request_.env.value_or(api::Texts{}));
            executions_.emplace_back(call_.lab, *machine, id, own, std::exchange(streams, {}));
            result.results.push_back({machine->name()});
            for (const bool is_stderr : {false, true}) {
                splitters_.emplace_back([this, machine, is_stderr](const std::string& line) {
                    call_.send(api::Output{machine->name(), is_stderr, line});
                });
            }
        }
        call_.send(api::Started{id});
    }

    [[nodiscard]] bool have_ended() const {
        return std::ranges::all_of(executions_, &Execution::has_ended);
    }

    Task<> pass_output_on() {
        const auto has_news = [](const Execution& each) {
            if (!each.has_ended()) {
                each.machine.check();
            }
            return each.has_output();
        };
        for (bool is_last = false; !is_last;) {
            co_await call_.lab.loop.until(
                [&] { return std::ranges::any_of(executions_, has_news) || have_ended(); });
            take_output(is_last = have_ended());
            co_await call_.exchange.drain();
        }
    }

    void take_output(bool is_last) {
        constexpr size_t longest_kept = 64 << 20;
        for (size_t index = 0; Execution& each : executions_) {
            api::CommandResult& kept = result.results[index / 2].base;
            for (std::string* all : {&kept.stdout, &kept.stderr}) {
                const std::string bytes = each.take_output(1 + (index % 2));
                LineSplitter& lines = splitters_[index++];
                if (!call_.exchange.is_streaming()) {
                    *all += bytes;
                    kept_ += bytes.size();
                } else if (!bytes.empty()) {
                    lines(bytes);
                }
                if (is_last) {
                    lines({});
                }
            }
        }
        if (kept_ > longest_kept) {
            throw Failure(Status::lab, "the output is longer than 64 MiB");
        }
    }

    Call& call_;
    const api::Exec& request_;
    std::list<Execution> executions_;     ///< by rank
    std::vector<LineSplitter> splitters_; ///< two for each rank: stdout, then stderr
    size_t kept_ = 0;
};

Task<api::ExecResult> exec(Call& call, api::Exec request) {
    Job job{call, request};
    std::string too_late;
    try {
        co_await within(call.is_from_web() ? request.timeout.value_or("5m") : request.timeout,
                        job.run());
    } catch (const Failure& failure) {
        if (failure.status() != Status::timeout) {
            throw;
        }
        too_late = failure.what();
    }
    if (!too_late.empty()) {
        co_await job.kill();
        for (const auto& [node, kept] : job.result.results) {
            if (const std::string said = kept.stdout + kept.stderr; !said.empty()) {
                too_late += weft::format("\n{}'s output ends:\n{}", node, last_lines(said, 100));
            }
        }
        throw Failure(Status::timeout, "{}", too_late);
    }
    std::vector<api::HostResult>& results = job.result.results;
    if (!request.all && results.size() == 1) {
        co_return api::ExecResult{std::move(results.front().base)};
    }
    const auto failed = std::ranges::find_if(
        results, [](const api::HostResult& each) { return each.base.status != 0; });
    job.result.base.status = failed != results.end() ? failed->base.status : 0;
    co_return std::move(job.result);
}

Task<api::Outcome> send_to_command(Call& call, api::SignalCommand request) {
    if (request.signal == 0 || request.signal > SIGRTMAX) {
        refuse("a signal is from 1 to {}", SIGRTMAX);
    }
    const auto [first, last] = call.lab.executions.equal_range(request.id);
    std::for_each(first, last, [&](const auto& each) { each.second->signal(request.signal); });
    co_return call.outcome(first != last);
}

/// Binds a host path into scp's sandbox, and returns the path there. scp sees no other user files.
std::string bind_for_copy(const Path& given, bool is_target, Arguments& binds) {
    const Path real = std::filesystem::weakly_canonical(given);
    const Path bound =
        is_target && !std::filesystem::is_directory(real) ? real.parent_path() : real;
    if (!std::filesystem::exists(bound)) {
        refuse("{} does not exist", printable(bound.string()));
    }
    if (is_target) {
        qemu::expose(binds, bound, false);
        return qemu::exposed(real);
    }
    // The copy of a symbolic link has the link's name.
    const Path named = std::filesystem::is_symlink(given)
                           ? std::filesystem::canonical(given.parent_path()) / given.filename()
                           : real;
    append(binds, {"--ro-bind", real, qemu::exposed(named)});
    return binds.back();
}

Arguments scp_command(const Supervisor& lab, Arguments binds, const Arguments& paths) {
    Arguments line{
        "scp",
        "-r",
        "-Xnrequests=8",
        "-S",
        qemu::expose(binds, std::filesystem::canonical(qemu::image_script("scp-transport"))),
        "--"};
    append(line, paths);
    append(binds, qemu::work_in(lab.folder.path()));
    return lab.plan.hardware.layer.enter(binds, line);
}

Task<api::Outcome> copy_files(Call& call, api::Copy request) {
    if (call.exchange.request.header(http::web_client_header) == "other") {
        throw http::Refusal(403, "only the lab's owner can copy the host's files");
    }
    Arguments paths = request.from;
    paths.push_back(request.to);
    Arguments binds;
    std::set<const Machine*> machines;
    for (std::string& path : paths) {
        const size_t colon = std::min(path.find(":/"), path.rfind(':'));
        if (path.starts_with('/')) {
            path = bind_for_copy(path, &path == &paths.back(), binds);
        } else if (colon != std::string::npos) {
            Machine* machine = co_await call.lab.find_machine(path.substr(0, colon));
            co_await machine->wait_for_answer();
            machines.insert(machine);
            path.replace(0, colon, machine->name());
        } else {
            refuse("{} is neither NODE:PATH nor an absolute path", quote(path));
        }
    }
    if (machines.empty()) {
        refuse("neither side is in a guest; name one as in node1:/tmp");
    }
    const auto said = std::make_shared<std::string>();
    const posix::Fd errors = call.lab.loop.pipe_to([said](std::string_view bytes) {
        *said = std::string{last_lines(*said + std::string{bytes}, 10)} + '\n';
    });
    const Child scp = call.lab.spawn(scp_command(call.lab, binds, paths), {.errors = errors.get()});
    co_await call.lab.loop.until(
        [&] { return std::ranges::for_each(machines, &Machine::check), !scp.is_running(); });
    for (size_t at = 0; at < binds.size(); at += 3) { // name the user's paths, and not scp's
        boost::replace_all(*said, binds[at + 2], binds[at + 2].substr(qemu::exposed("").size()));
    }
    const std::string complaints = printable(last_lines(*said, 10), true);
    if (scp.status() != 0) {
        refuse("the copy has failed:\n{}", complaints);
    }
    if (!complaints.empty()) { // such as of a named pipe, which is left out
        call.warn(complaints);
    }
    co_return call.outcome();
}

Task<api::CommandResult> attach_console(Call& call, api::AttachConsole request) {
    const Machine* machine = co_await call.lab.find_machine(request.node);
    machine->check();
    if (machine->host.is_native()) {
        refuse("{} is a native host, and has no console; try {}", machine->name(),
               call.lab.folder.command("shell " + machine->name()));
    }
    const std::vector<posix::Fd> streams = call.take_attachments(2);
    const Arguments socat{"socat",
                          isatty(streams[0].get()) != 0 ? "STDIO,rawer,escape=0x1d" : "STDIO",
                          weft::format("UNIX-CONNECT:{},retry=50,interval=0.1",
                                       "./" + machine->name() + qemu::console_socket)};
    const Child relay = call.lab.spawn(
        call.lab.plan.hardware.layer.enter(qemu::work_in(call.lab.folder.path()), socat),
        {streams[0].get(), streams[1].get()});
    co_await call.lab.loop.until([&] { return !relay.is_running() || call.lab.has_ended(); });
    co_return api::CommandResult{relay.status().value_or(0)};
}

Task<api::Outcome> forward_port(Call& call, api::Forward request) {
    Machine* machine = co_await call.lab.find_machine(request.node);
    posix::Fd listener = std::move(call.take_attachments(1).front());
    co_await machine->wait_for_answer();
    call.send(api::Started{});
    // Either side may go on sending for a day after the other has finished.
    std::string script = weft::format("exec {} -b 131072 -t 86400 FD:0,shut-down TCP:localhost:{}",
                                      machine->program("/usr/bin/socat"), request.port);
    co_await machine->serve(std::move(listener), std::move(script),
                            [machine] { machine->check(); });
    co_return call.outcome();
}

/// Ignores a failed refresh: a suspended fabric may resume, and the client's program with it.
Task<api::Outcome> mirror_sysfs(Call& call, api::MirrorSysfs request) {
    daemon::FindNode wanted{request.node.value_or(call.lab.plan.manager.node_name)};
    const uint32_t node = (co_await call.lab.fabric.ask(std::move(wanted))).indexes.front();
    SysfsCopy copy{call.lab, node};
    co_await copy.refresh();
    for (call.send(api::Started{node});; call.lab.check()) {
        co_await sleep_for(50ms);
        try {
            co_await copy.refresh();
        } catch (const Failure&) { // NOLINT(bugprone-empty-catch)
        }
    }
}

} // namespace

void add_guest_handlers(Router& router) {
    router.add(exec);
    router.add(send_to_command);
    router.add(copy_files);
    router.add(attach_console);
    router.add(forward_port);
    router.add(mirror_sysfs);
}

} // namespace weft::lab
