// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/routes.hpp"
#include "cli/command.hpp"
#include "routes/analysis.hpp"
#include "routes/files.hpp"

#include <boost/algorithm/string/join.hpp>
#include <fstream>
#include <sstream>

namespace weft::cli {
namespace {

using fabric::Assessment;
using fabric::Difference;
using fabric::Routes;

Routes present_routes(const Invocation& invocation) {
    std::istringstream text{send(invocation.lab(), api::GetRoutes{}).wait()};
    return fabric::read_routes("the lab's routes", text, {});
}

int save_routes(const Invocation& invocation, const std::string& file, bool as_dump) {
    const std::string text = send(invocation.lab(), api::GetRoutes{as_dump}).wait();
    std::ofstream stream;
    if (file != "-") {
        stream.open(file);
    }
    std::ostream& out = file == "-" ? std::cout : stream;
    if (!(out << text).flush()) {
        refuse("cannot write {}: {}", printable(file), std::generic_category().message(errno));
    }
    return 0;
}

Routes load_routes(const Invocation& invocation, const std::string& file) {
    std::ifstream in{file == "-" ? "/dev/stdin" : file};
    if (!in || std::filesystem::is_directory(file)) {
        refuse("cannot read {}: {}", printable(file),
               std::generic_category().message(in ? EISDIR : errno));
    }
    return fabric::read_routes(printable(file), in, [&] { return present_routes(invocation); });
}

Json describe_side(const Assessment& side) {
    Json description = api::encode(side);
    if (side.balance.links == 0) {
        description["balance"]["busiest"] = nullptr;
    }
    return description;
}

void print_sides(const Assessment& before, const Assessment& after) {
    Table rows{{"", "BEFORE", "AFTER"}};
    const auto add = [&](const char* title, auto cell) {
        rows.push_back({title, cell(before), cell(after)});
    };
    add("paths", [](const Assessment& side) { return std::to_string(side.paths); });
    add("most hops", [](const Assessment& side) { return std::to_string(side.most_hops); });
    if (before.balance.links + after.balance.links != 0) {
        add("paths on a link between switches", [](const Assessment& side) {
            return weft::format("{} to {}, mean {:.1f}", side.balance.least, side.balance.most,
                                side.balance.mean);
        });
        add("busiest", [](const Assessment& side) { return side.balance.busiest; });
    }
    add("credit loop",
        [](const Assessment& side) { return side.credit_loop.empty() ? "no" : "YES"; });
    print_table(rows);
    if (!after.credit_loop.empty()) {
        std::cout << "\nEach of these lanes can wait for the next:\n  "
                  << printable(boost::join(after.credit_loop, "\n  "), true) << '\n';
    }
}

void print_paths(const char* title, const Difference::Paths& paths) {
    std::cout << weft::format("\n{} paths {}{}\n", paths.count, title,
                              paths.count == 0 ? "" : ", such as:");
    const auto way = [](const std::vector<std::string>& hops) {
        return hops.empty() ? "nowhere" : boost::join(hops, " > ");
    };
    for (const Difference::Example& each : paths.examples) {
        std::cout << printable(weft::format("  {} to {}\n    went {}\n    goes {}\n", each.from,
                                            each.to, way(each.before), way(each.after)),
                               true);
    }
}

int diff_routes(const Invocation& invocation, const std::string& old_file,
                const std::string& new_file) {
    Routes old_routes = load_routes(invocation, old_file);
    Routes new_routes =
        new_file.empty() ? present_routes(invocation) : load_routes(invocation, new_file);
    if (!make_comparable(old_routes, new_routes)) {
        warn("partitions may part some hosts, and are not compared, since a dump or a file of an "
             "earlier release does not have them");
    }
    const Assessment before = assess(old_routes);
    const Assessment after = assess(new_routes);
    const Difference difference = compare(old_routes, new_routes);
    if (!after.credit_loop.empty() && !new_routes.has_sls()) {
        warn("the paths' service levels are not known, so the credit loop is that of traffic on SL "
             "0");
    } else if (after.credit_loop.empty() && new_routes.lacks_sls()) {
        warn("no subnet manager has told some paths' service levels, so their lanes are not "
             "checked");
    }
    if (invocation.json) {
        print_json({{"before", describe_side(before)},
                    {"after", describe_side(after)},
                    {"changed", api::encode(difference.changed)},
                    {"lost", api::encode(difference.lost)},
                    {"gained", api::encode(difference.gained)}});
    } else {
        print_sides(before, after);
        print_paths("changed", difference.changed);
        print_paths("lost", difference.lost);
        print_paths("gained", difference.gained);
    }
    return difference.lost.count == 0 && after.credit_loop.empty() ? 0 : 1;
}

int report_adaptive(const Json& reply, bool as_json) {
    const std::string list = reply["service_levels"].dump();
    as_json ? print_json(reply)
            : print_table({{list == "[]" ? "none" : list.substr(1, list.size() - 2)}});
    return 0;
}

} // namespace

void add_routes(CLI::App& app, Invocation& invocation) {
    struct Options {
        std::string file;
        std::string other_file;
        bool as_dump = false;
    };
    const auto options = std::make_shared<Options>();
    CLI::App& group =
        add_group(app, invocation, "routes",
                  "Save the fabric's routes, compare them after a change, and make them adaptive");
    CLI::App& save = add_lab_command(
        group, invocation, "save", "Save the links, LIDs, partitions and forwarding tables",
        [=, &invocation] { return save_routes(invocation, options->file, options->as_dump); });
    add_operand(save, "file", options->file, R"("-" is standard output)")->required();
    save.add_flag("--dump", options->as_dump,
                  "Write only the tables, as OpenSM dumps them and --sm-config takes them");
    CLI::App& diff = add_lab_command(
        group, invocation, "diff",
        "Report changed paths, link balance, credit loops and lost reachability; exits with 1 for "
        "the last two",
        [=, &invocation] { return diff_routes(invocation, options->file, options->other_file); });
    add_operand(diff, "before", options->file, "Saved routes, or a forwarding dump")->required();
    add_operand(diff, "after", options->other_file, "Another (default: the lab's routes now)");
    add_json_flag(diff, invocation);
    const auto [adaptive, request] = add_request<api::SetAdaptiveRouting>(
        group, invocation, "adaptive", "Show or set the service levels that are routed adaptively",
        report_adaptive);
    add_operand(adaptive, "levels", request.levels, R"(Such as 0,1; or "all" or "none")");
}

} // namespace weft::cli
