// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// weft-fabric: the process that is a lab's HCAs, switches and cables. The weft command starts it.
#include "daemon/scheduling.hpp"
#include "daemon/server.hpp"
#include "topology/formats/pack.hpp"

#include <CLI/CLI.hpp>
#include <csignal>
#include <fstream>

namespace {

using namespace weft;

int serve(int argc, char** argv) {
    std::filesystem::path packed;
    std::filesystem::path folder;
    std::vector<size_t> adapters;
    std::pair<uint16_t, uint16_t> id{WEFT_PCI_VENDOR, WEFT_PCI_DEVICE};
    uint16_t adaptive_sls = 0;
    bool stops_at_hdr = false;
    CLI::App app{"Runs an InfiniBand fabric and serves its HCAs to QEMU over vfio-user."};
    app.add_option("topology", packed, "The file that the weft command packed it into")
        ->required()
        ->check(CLI::ExistingFile);
    app.add_option("--sockets", folder, "The folder for its sockets")
        ->required()
        ->check(CLI::ExistingDirectory);
    app.add_option("--hca", adapters, "The index of an HCA or NIC that a QEMU will attach");
    app.add_option("--pci-id", id, "The HCAs' PCI vendor and device, as 0xVVVV:0xDDDD")
        ->delimiter(':');
    app.add_option("--adaptive-levels", adaptive_sls, "A mask of those to route adaptively");
    app.add_flag("--sm-stops-at-hdr", stops_at_hdr,
                 "Show subnet managers faster links as wider HDR ones");
    CLI11_PARSE(app, argc, argv);

    std::ifstream file{packed, std::ios::binary};
    fabric::Fabric fabric{fabric::unpack(file)};
    fabric.route_adaptively(adaptive_sls);
    if (stops_at_hdr) {
        fabric.expect_managers_that_stop_at_hdr();
    }
    (void)std::signal(SIGPIPE, SIG_IGN);
    adapters.empty() ? device::ask_for_lazy_wakeups() : device::ask_for_prompt_wakeups();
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
