// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/sysfs_copy.hpp"

#include "config/native.hpp"

namespace weft::lab {

Task<> SysfsCopy::refresh() {
    const Path top = lab_.folder.path() / node_folder(node_);
    const auto files = co_await lab_.fabric.ask(daemon::ReadSysfs{node_});
    for (const auto& [name, text] : files) {
        if (written_[name] != text) {
            // The draft is elsewhere, so that a program which lists the folder never sees it.
            const Path file = top / Path{name}.relative_path();
            std::filesystem::create_directories(file.parent_path());
            write_file(top / "draft", text);
            std::filesystem::rename(top / "draft", file);
            written_[name] = text;
        }
    }
}

} // namespace weft::lab
