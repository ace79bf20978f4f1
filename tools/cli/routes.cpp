// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/requests.hpp"
#include "base/refusal.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "routes/files.hpp"
#include "supervisor/live_routes.hpp"
#include "supervisor/opensm.hpp"

#include <boost/algorithm/string/join.hpp>
#include <fstream>

namespace weft::cli {
namespace {

using fabric::Assessment;
using fabric::Difference;
using fabric::Routes;
using nlohmann::json;

Routes present_routes(const Invocation& invocation) {
    const lab::Lab lab = invocation.lab();
    Routes routes = look_at_routes(lab).first;
    std::ranges::for_each(fallbacks(lab, lab.plan()), warn);
    return routes;
}

int save_routes(const Invocation& invocation, const std::string& file, bool as_dump) {
    const Routes routes = present_routes(invocation);
    std::ofstream stream;
    if (file != "-") {
        stream.open(file);
    }
    std::ostream& out = file == "-" ? std::cout : stream;
    as_dump ? write_forwarding_dump(out, routes) : write_routes(out, routes);
    if (!out.flush()) {
        refuse("cannot write {}: {}", lab::printable(file), std::generic_category().message(errno));
    }
    return 0;
}

Routes load_routes(const Invocation& invocation, const std::string& file) {
    std::ifstream in{file == "-" ? "/dev/stdin" : file};
    if (!in || std::filesystem::is_directory(file)) {
        refuse("cannot read {}: {}", lab::printable(file),
               std::generic_category().message(in ? EISDIR : errno));
    }
    return fabric::read_routes(lab::printable(file), in,
                               [&] { return present_routes(invocation); });
}

json describe_side(const Assessment& side) {
    const fabric::Balance& balance = side.balance;
    return {{"paths", side.paths},
            {"most_hops", side.most_hops},
            {"balance",
             {{"links", balance.links},
              {"least", balance.least},
              {"mean", balance.mean},
              {"most", balance.most},
              {"busiest", balance.links == 0 ? json() : json(balance.busiest)}}},
            {"credit_loop", side.credit_loop}};
}

json describe_paths(const Difference::Paths& paths) {
    json examples = json::array();
    for (const Difference::Example& each : paths.examples) {
        examples.push_back(
            {{"from", each.from}, {"to", each.to}, {"before", each.before}, {"after", each.after}});
    }
    return {{"count", paths.count}, {"examples", std::move(examples)}};
}

void print_sides(const Assessment& before, const Assessment& after) {
    std::vector<std::vector<std::string>> rows{{"", "BEFORE", "AFTER"}};
    const auto add = [&](const char* title, auto cell) {
        rows.push_back({title, cell(before), cell(after)});
    };
    add("paths", [](const Assessment& side) { return std::to_string(side.paths); });
    add("most hops", [](const Assessment& side) { return std::to_string(side.most_hops); });
    if (before.balance.links + after.balance.links != 0) {
        add("paths on a link between switches", [](const Assessment& side) {
            return std::format("{} to {}, mean {:.1f}", side.balance.least, side.balance.most,
                               side.balance.mean);
        });
        add("busiest", [](const Assessment& side) { return side.balance.busiest; });
    }
    add("credit loop",
        [](const Assessment& side) { return side.credit_loop.empty() ? "no" : "YES"; });
    print_table(rows);
    if (!after.credit_loop.empty()) {
        std::cout << "\nEach of these lanes can wait for the next:\n  "
                  << lab::printable(boost::join(after.credit_loop, "\n  "), true) << '\n';
    }
}

void print_paths(const char* title, const Difference::Paths& paths) {
    std::cout << std::format("\n{} paths {}{}\n", paths.count, title,
                             paths.count == 0 ? "" : ", such as:");
    const auto way = [](const std::vector<std::string>& hops) {
        return hops.empty() ? "nowhere" : boost::join(hops, " > ");
    };
    for (const Difference::Example& each : paths.examples) {
        std::cout << lab::printable(std::format("  {} to {}\n    went {}\n    goes {}\n", each.from,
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
                    {"changed", describe_paths(difference.changed)},
                    {"lost", describe_paths(difference.lost)},
                    {"gained", describe_paths(difference.gained)}});
    } else {
        print_sides(before, after);
        print_paths("changed", difference.changed);
        print_paths("lost", difference.lost);
        print_paths("gained", difference.gained);
    }
    return difference.lost.count == 0 && after.credit_loop.empty() ? 0 : 1;
}

int route_adaptively(const Invocation& invocation, const std::string& sls) {
    nlohmann::json request{{"command", "route adaptively"}};
    if (!sls.empty()) {
        request["levels"] = sls;
    }
    const nlohmann::json answer = ask_fabric(invocation.lab(), request);
    std::string words;
    for (const nlohmann::json& sl : answer["service_levels"]) {
        words += (words.empty() ? "" : ",") + sl.dump();
    }
    invocation.json ? print_json(answer) : print_table({{words.empty() ? "none" : words}});
    return 0;
}

} // namespace

void add_routes(CLI::App& app, Invocation& invocation) {
    struct Options {
        std::string file;
        std::string other_file;
        std::string sls;
        bool as_dump = false;
    };
    const auto options = std::make_shared<Options>();
    CLI::App& group =
        add_group(app, invocation, "routes",
                  "Save the fabric's routes, compare them after a change, and make them adaptive");
    CLI::App& save = add_lab_command(
        group, invocation, "save", "Save the links, LIDs, partitions and forwarding tables",
        [=, &invocation] { return save_routes(invocation, options->file, options->as_dump); });
    save.add_option("file", options->file, R"("-" is standard output)")->type_name("")->required();
    save.add_flag("--dump", options->as_dump,
                  "Write only the tables, as OpenSM dumps them and --sm-config takes them");
    CLI::App& diff = add_lab_command(
        group, invocation, "diff",
        "Report changed paths, link balance, credit loops and lost reachability; exits with 1 for "
        "the last two",
        [=, &invocation] { return diff_routes(invocation, options->file, options->other_file); });
    diff.add_option("before", options->file, "Saved routes, or a forwarding dump")
        ->type_name("")
        ->required();
    diff.add_option("after", options->other_file, "Another (default: the lab's routes now)")
        ->type_name("");
    add_json_flag(diff, invocation);
    CLI::App& adaptive = add_lab_command(
        group, invocation, "adaptive", "Show or set the service levels that are routed adaptively",
        [=, &invocation] { return route_adaptively(invocation, options->sls); });
    adaptive.add_option("levels", options->sls, R"(Such as 0,1; or "all" or "none")")
        ->type_name("");
    add_json_flag(adaptive, invocation);
}

} // namespace weft::cli
