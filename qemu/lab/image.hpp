// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The files that come with the weft command, and the cached image that holds QEMU and the guests'
// disk.
#pragma once

#include "lab/process.hpp"

namespace weft::lab {

using Path = std::filesystem::path;

/// The folder that has bin/, libexec/ and share/.
Path installation();

/// The script that builds, finds and prunes images.
Path image_script();

struct Image {
    Path folder;

    /// Where the image is, or would be once it was built.
    static Image locate();
    /// Builds it if need be, with progress on standard error.
    static Image obtain();

    [[nodiscard]] bool exists() const { return std::filesystem::exists(disk()); }
    [[nodiscard]] Path disk() const { return folder / "disk.erofs"; }

    /// The disk with more packages installed and scripts run, which is built once and cached.
    [[nodiscard]] Path extended_disk(const Arguments& packages, const Arguments& scripts) const;

    /// `kernel` is "stable", "latest" or "debug". Its folder has "vmlinuz", if it has been built.
    [[nodiscard]] Path kernel_folder(const std::string& kernel) const;
    [[nodiscard]] std::string kernel_release(const std::string& kernel) const;
    /// With the driver built for that kernel.
    [[nodiscard]] Path initramfs(const std::string& kernel) const;

    /// The command line that runs `command` in the image's root. `binds` are bubblewrap's options.
    [[nodiscard]] Arguments enter(const Arguments& binds, const Arguments& command) const;
};

} // namespace weft::lab
