// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Operations on guests, and on programs that run as if on a node.
#pragma once

#include "api/route.hpp"

namespace weft::api {

struct CommandResult {
    int status = 0;
    std::string stdout;
    std::string stderr;
};

struct HostResult {
    std::string node;
    CommandResult base;
};

struct ExecResult {
    CommandResult base;              ///< with several hosts, only the first nonzero status
    std::vector<HostResult> results; ///< with several hosts, by rank
};

/// If three descriptors are attached, they become the command's standard streams. Otherwise its
/// output comes as Output events, or in the reply if the client does not accept events. With
/// `terminal`, a fourth gives the terminal's size, and is read again at each SIGWINCH.
struct Exec {
    static constexpr Route route{
        "POST", "exec",
        "Run a command in one guest, in several or in all; it is killed if the client leaves"};
    using Reply = ExecResult;
    std::optional<Texts> node;
    bool all = false;
    Texts command;
    std::optional<Texts> env;
    Text user; ///< by default root, but on a native host the lab's own user
    /// The client's working directory and variables. A native host that has the real machine's
    /// programs takes both. Any other takes only a directory that is in a shared folder.
    Text folder;
    std::optional<Texts> inherited;
    Text timeout;
    bool terminal = false;
};

/// Whether it is NAME=VALUE, with a name that a shell takes.
bool is_variable(const std::string& setting);
/// Throws std::invalid_argument for the mistakes that can be seen with no lab.
void check_exec(const Exec& request);

struct Output {
    static constexpr std::string_view event = "output";
    std::string node;
    bool is_stderr = false;
    std::string line;
};

struct SignalCommand {
    static constexpr Route route{"POST", "exec/signal",
                                 "Send a signal to a command and to all that it has started"};
    using Reply = Outcome;
    unsigned id = 0; ///< from its Started event
    uint8_t signal = 0;
};

struct Copy {
    static constexpr Route route{
        "POST", "copy",
        "Copy files and folders; a path is NODE:PATH in a guest, or an absolute one on the host"};
    using Reply = Outcome;
    Texts from;
    std::string to;
};

struct AttachConsole {
    static constexpr Route route{"POST", "console",
                                 "Join two attached descriptors to a guest's serial console"};
    using Reply = CommandResult;
    std::string node;
};

struct Forward {
    static constexpr Route route{
        "POST", "forward",
        "Join the connections of an attached listening socket to a guest's TCP port"};
    using Reply = Outcome;
    std::string node;
    uint16_t port = 0;
};

/// The id in the Started event is the node's index in the topology.
struct MirrorSysfs {
    static constexpr Route route{"POST", "sysfs",
                                 "Keep a node's files of /sys/class up to date in the lab's "
                                 "folder, until the client leaves"};
    using Reply = Outcome;
    Text node;
};

} // namespace weft::api
