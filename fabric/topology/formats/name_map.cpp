// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/name_map.hpp"

#include "topology/formats/cursor.hpp"

namespace weft::fabric {
namespace {

void read_mapping(Cursor line, NameMap& names) {
    constexpr size_t longest_description = 64;
    if (line.at_end() || line.skip("#")) {
        return;
    }
    const Guid guid{line.number("a GUID", UINT64_MAX, 16)};
    if (Cursor{Cursor{line}.take(1)}.at_end() == line.at_end() && !line.rest().starts_with('"')) {
        line.fail("a space and a name");
    }
    std::string_view name = line.rest().substr(0, line.rest().find('#'));
    if (line.rest().starts_with('"')) {
        name = line.quoted("a name");
    } else if (name.starts_with("“") || name.starts_with("”")) {
        refuse(R"(a name is within plain "quotes", and these are a word processor's)");
    }
    name = name.substr(0, std::min(name.find_last_not_of(" \t") + 1, longest_description));
    if (!name.empty()) {
        names.try_emplace(guid, name);
    }
}

} // namespace

NameMap read_name_map(const std::string& name, std::string_view text) {
    NameMap names;
    for (unsigned number = 1; !text.empty(); ++number) {
        try {
            read_mapping(take_line(text), names);
        } catch (const std::invalid_argument& error) {
            refuse("{}:{}: {}", name, number, error.what());
        }
    }
    return names;
}

} // namespace weft::fabric
