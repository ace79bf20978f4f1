// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/containers.hpp"
#include "cli/launch.hpp"
#include "machine/arguments.hpp"

#include <boost/property_tree/xml_parser.hpp>
#include <iostream>

namespace weft::cli {
namespace {

/// libvirt has no element for a vfio-user device, so those go to QEMU as they are.
std::string libvirt_domain(const qemu::Hardware& hardware, const fabric::Host& guest,
                           const Arguments& devices) {
    namespace tree = boost::property_tree;
    tree::ptree document;
    tree::ptree& domain = document.add_child("domain", {});
    domain.put("<xmlattr>.type", "qemu");
    domain.put("<xmlattr>.xmlns:qemu", "http://libvirt.org/schemas/domain/qemu/1.0");
    domain.put("name", guest.name);
    domain.put("memory", hardware.memory_mib).put("<xmlattr>.unit", "MiB");
    domain.put("vcpu", possible_cpus(hardware)).put("<xmlattr>.current", hardware.cpus);
    domain.put("os.type", "hvm").put("<xmlattr>.machine", qemu::native_board);
    domain.put("features.acpi", "");
    domain.put("memoryBacking.source.<xmlattr>.type", "memfd");
    domain.put("memoryBacking.access.<xmlattr>.mode", "shared");
    for (const std::string& argument : devices) {
        domain.add("qemu:commandline.qemu:arg", "").put("<xmlattr>.value", argument);
    }
    std::ostringstream text;
    write_xml(text, document, tree::xml_writer_make_settings<std::string>(' ', 2));
    return text.str();
}

Json print_container(const Invocation& invocation, const std::string& name) {
    const auto [options, config] = describe_container(invocation.lab(), name);
    if (!invocation.json) {
        std::cout << weft::format(
            "# {0}, for podman run or docker run:\n{1}\n\n# {0}, as config.json for crun:\n{2}\n\n",
            name, shell_words(options), api::dump(config));
    }
    return {{"name", name}, {"options", options}, {"oci", config}};
}

void print_machines(const Invocation& invocation, const lab::Plan& plan) {
    Json guests = Json::array();
    Json containers = Json::array();
    for (const fabric::Host& guest : plan.hosts) {
        if (guest.is_native()) {
            containers.push_back(print_container(invocation, guest.name));
            continue;
        }
        Arguments devices = qemu::fabric_devices(guest, invocation.lab().path());
        if (!guest.hcas().empty()) {
            append(devices, qemu::save_blocker(invocation.lab().path()));
        }
        Arguments arguments = processors_and_memory(plan.hardware);
        append(arguments, devices);
        const std::string domain = libvirt_domain(plan.hardware, guest, devices);
        guests.push_back({{"name", guest.name}, {"qemu", arguments}, {"libvirt", domain}});
        if (!invocation.json) {
            std::cout << weft::format(
                "# {0}, for QEMU 10.1 or later:\n{1}\n\n# {0}, for libvirt:\n{2}\n", guest.name,
                shell_words(arguments), domain);
        }
    }
    if (invocation.json) {
        print_json({{"guests", guests}, {"containers", containers}});
    }
    std::cout.flush();
}

} // namespace

void add_serve(CLI::App& app, Invocation& invocation) {
    const auto launch = std::make_shared<Launch>();
    CLI::App& command = add_lab_command(app, invocation, "serve",
                                        "Run the fabric alone until interrupted, and print how to "
                                        "cable your own VMs or containers to it",
                                        [=, &invocation] {
                                            return launch->with_lab(invocation.lab(), [&] {
                                                print_machines(invocation, launch->plan);
                                                return launch->stand_by(invocation.lab());
                                            });
                                        });
    launch->add_to(command, lab::Purpose::serving);
    command.get_option("--sm")
        ->description("Whether OpenSM runs on the host, as it does by default")
        ->type_name("native|none")
        ->check(CLI::IsMember({"native", "none"}).description(""));
    command.get_option("--native")
        ->description("A host that a container will be; --vm is then none by default");
    add_json_flag(command, invocation);
}

} // namespace weft::cli
