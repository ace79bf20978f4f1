// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// weft-fabric: the process that is a lab's HCAs, switches and cables. The weft command starts it.
#include "device/server.hpp"

#include <CLI/CLI.hpp>
#include <csignal>
#include <linux/sched/types.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

using namespace weft;

/// A thread with a short time slice preempts a spinning vCPU as soon as it wakes (Linux 6.12 and
/// later; earlier kernels ignore the request). Timer slack would blur RNR delays of microseconds.
void ask_for_prompt_wakeups() {
    sched_attr attributes{
        .size = sizeof attributes, .sched_nice = nice(0), .sched_runtime = 100'000};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    prctl(PR_SET_TIMERSLACK, 1000);
}

int serve(int argc, char** argv) {
    std::string specification;
    std::filesystem::path folder;
    std::vector<std::string> hosts;
    std::pair<uint16_t, uint16_t> id{WEFT_PCI_VENDOR, WEFT_PCI_DEVICE};
    CLI::App app{"Runs an InfiniBand fabric and serves its HCAs to QEMU over vfio-user."};
    app.add_option("topology", specification)->required();
    app.add_option("--sockets", folder, "The folder for its sockets")
        ->required()
        ->check(CLI::ExistingDirectory);
    app.add_option("--vm", hosts, "A host whose HCAs a QEMU will attach");
    app.add_option("--pci-id", id, "The HCAs' PCI vendor and device, as 0xVVVV:0xDDDD")
        ->delimiter(':');
    CLI11_PARSE(app, argc, argv);

    fabric::Fabric fabric{fabric::generate(specification)};
    std::vector<size_t> adapters;
    for (const std::string& host : hosts) {
        std::ranges::copy(fabric.topology().adapters_of(host), std::back_inserter(adapters));
    }
    (void)std::signal(SIGPIPE, SIG_IGN);
    ask_for_prompt_wakeups();
    device::Server server{
        fabric, folder, adapters, {id.first, id.second}, device::PollPolicy::for_this_host()};
    server.run(posix::catch_signals({SIGINT, SIGTERM}));
    return 0;
}

} // namespace

int main(int argc, char** argv) try {
    return serve(argc, argv);
} catch (const std::exception& error) {
    std::cerr << "weft-fabric: " << error.what() << '\n';
    return 1;
}
