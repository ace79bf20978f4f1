// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"

#include <iostream>
#include <span>

namespace weft::cli {
namespace {

/// The subcommands and options that may follow those words.
Arguments what_follows(const CLI::App* command, std::span<const std::string> words) {
    const auto is_shown = [](const auto* each) { return !each->get_group().empty(); };
    for (const std::string& word : words) {
        if (word == "--") {
            return {};
        }
        const auto named =
            command->get_subcommands([&](const CLI::App* each) { return each->check_name(word); });
        command = named.empty() ? command : named.front();
    }
    Arguments names;
    for (const CLI::App* inner : command->get_subcommands(is_shown)) {
        names.push_back(inner->get_name());
    }
    for (const CLI::Option* option : command->get_options(is_shown)) {
        for (const std::string& name : option->get_lnames()) {
            names.push_back("--" + name);
        }
    }
    return names;
}

} // namespace

/// Shell completion. After "--" come the words of a command line, up to the one being typed.
void add_complete(CLI::App& app, Invocation& invocation) {
    add_command(app, invocation, "complete", "",
                [&] {
                    const std::span words{invocation.command("weft complete -- link d")};
                    for (const std::string& name :
                         what_follows(&app, words.first(words.size() - 1))) {
                        if (name.starts_with(words.back()) &&
                            name.starts_with('-') == words.back().starts_with('-')) {
                            std::cout << name << '\n';
                        }
                    }
                    return 0;
                })
        .group("")
        ->usage("Usage: weft complete -- COMMAND...");
}

} // namespace weft::cli
