// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/sysfs_copy.hpp"

#include "api/requests.hpp"
#include "base/text.hpp"

#include <unistd.h>

namespace weft::lab {

SysfsCopy::SysfsCopy(const Lab& lab, const std::string& node)
    : lab_(lab), index_(ask_fabric(lab, {{"command", "find"}, {"node", node}})["indexes"][0]) {
    refresh();
}

/// Several commands may keep one copy, so each has a draft of its own.
void SysfsCopy::refresh() {
    const Path top = lab_.folder() / folder();
    const Path draft = top / std::format("draft-{}", getpid());
    const nlohmann::json answer = ask_fabric(lab_, {{"command", "sysfs"}, {"index", index_}});
    for (const auto& [name, value] : answer["files"].items()) {
        const std::vector<uint8_t> bytes = value;
        const std::string text{bytes.begin(), bytes.end()};
        if (std::exchange(written_[name], text) != text) {
            const Path file = top / Path{name}.relative_path();
            std::filesystem::create_directories(file.parent_path());
            write_file(draft, text);
            std::filesystem::rename(draft, file);
        }
    }
}

} // namespace weft::lab
