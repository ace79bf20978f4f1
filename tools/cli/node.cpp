// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/requests.hpp"
#include "cli/command.hpp"
#include "supervisor/readiness.hpp"
#include "supervisor/ssh.hpp"

namespace weft::cli {
namespace {

using namespace lab;
using nlohmann::json;

/// A switch, a host, or one HCA of a host.
class Target {
  public:
    Target(const Invocation& invocation, const std::string& node)
        : lab_(invocation.lab()), plan_(lab_.plan()),
          found_(ask_fabric(lab_, {{"command", "find"}, {"node", node}})) {
        const auto found =
            std::ranges::find(plan_.guests, found_["name"].get<std::string>(), &Guest::name);
        guest_ = found == plan_.guests.end() ? std::nullopt : std::optional{*found};
    }

    void set_power(bool on) const {
        if (!guest_) {
            power(found_["indexes"], on);
        } else if (on) {
            if (!lab_.answers(guest_->name)) { // it does not boot with an HCA unplugged
                power(guest_->nics.empty() ? guest_->adapters : guest_->nics, true);
            }
            ask_supervisor(lab_, {{"command", "start guest"}, {"guest", guest_->name}});
            wait_for_guest(lab_, *guest_);
        } else {
            ask_supervisor(lab_, {{"command", "stop guest"}, {"guest", guest_->name}});
        }
    }

    void plug(bool plugged) const {
        if (found_["is_switch"] == true) {
            throw Failure(
                Status::usage,
                R"({} is a switch, which has no HCA; "weft node stop" takes its power, and "weft link down" a cable)",
                text_of(found_["name"]));
        }
        if (!plugged) {
            tell_guest(true);
        }
        power(found_["indexes"], plugged);
        if (plugged) {
            tell_guest(false);
        }
    }

  private:
    void power(const json& indexes, bool on) const {
        ask_fabric(lab_, {{"command", "power node"}, {"indexes", indexes}, {"on", on}});
    }

    void tell_guest(bool are_out) const {
        if (guest_ && !guest_->adapters.empty()) {
            capture_in_guest(lab_, plan_, *guest_,
                             hotplug_script(*guest_, found_["indexes"], are_out));
        }
    }

    Lab lab_;
    Plan plan_;
    json found_;
    std::optional<Guest> guest_;
};

void add_node_addition(CLI::App& group, Invocation& invocation) {
    struct Options {
        Arguments words;
        Arguments cables;
        bool is_switch = false;
    };
    const auto options = std::make_shared<Options>();
    CLI::App& command = add_lab_command(
        group, invocation, "add", "Add a host, with no VM, or a switch", [=, &invocation] {
            ask_fabric(invocation.lab(), {{"command", "add node"},
                                          {"words", options->words},
                                          {"is_switch", options->is_switch},
                                          {"cables", options->cables}});
            return 0;
        });
    command
        .add_option("name", options->words,
                    "Its name, then any of ports=N, hcas=N, speed=NDR and width=4x")
        ->type_name("")
        ->required();
    command.add_flag("--switch", options->is_switch, "A switch, by default of 36 ports");
    add_list(command, "--cable", options->cables, "NODE:PORT", "Cable its next port to this one");
}

} // namespace

void add_node(CLI::App& app, Invocation& invocation) {
    CLI::App& group = add_group(app, invocation, "node",
                                "Stop, start or add a host or switch while the fabric runs");
    const auto nodes = std::make_shared<Arguments>();
    const auto add = [&](const char* name, const char* summary,
                         const std::function<void(const Target&)>& action) {
        add_lab_command(group, invocation, name, summary,
                        [=, &invocation] {
                            std::vector<Target> targets; // so that a wrong name changes nothing
                            for (const std::string& node : *nodes) {
                                targets.emplace_back(invocation, node);
                            }
                            std::ranges::for_each(targets, action);
                            return 0;
                        })
            .add_option("node", *nodes, "A switch or host")
            ->type_name("")
            ->required();
    };
    add("stop", "Take its power; a switch forgets its tables, and a VM ends",
        [](const Target& target) { target.set_power(false); });
    add("start", "Give it power again, and wait for its guest if it has one",
        [](const Target& target) { target.set_power(true); });
    add("reset", "Stop it and start it", [](const Target& target) {
        target.set_power(false);
        target.set_power(true);
    });
    add("unplug", "Take a host's HCAs out, or with HOST/N one of them, while the host runs on",
        [](const Target& target) { target.plug(false); });
    add("plug", "Put them back", [](const Target& target) { target.plug(true); });
    add_node_addition(group, invocation);
}

} // namespace weft::cli
