// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The files that come with the weft command, and the cached image that holds QEMU and the guests'
// disk.
#pragma once

#include "base/process.hpp"
#include "base/text.hpp"

namespace weft::qemu {

/// The folder that has bin/, lib/ and share/.
Path installation();

/// Where a script or source file is installed. `path` is its path in the checkout.
Path installed_source(const Path& path);

/// The script that builds, finds and prunes images.
Path image_script();

/// What a guest boots.
struct BootFiles {
    std::string release;
    Path kernel;
    Path initramfs; ///< with the driver and the provider
};

struct Image {
    Path folder;

    /// Where the image is, or would be once it was built.
    static Image locate();
    /// Returns the image, building it first if needed, with progress on standard error.
    static Image obtain();

    [[nodiscard]] bool exists() const { return std::filesystem::exists(disk()); }
    [[nodiscard]] Path disk() const { return folder / "disk.erofs"; }

    /// The disk with more packages installed and scripts run, which is built once and cached.
    [[nodiscard]] Path extended_disk(const Arguments& packages, const Arguments& scripts) const;

    /// Builds what is out of date. `kernel` is "stable", "latest", "debug" or a build tree's
    /// absolute path, and `rdma_core` is empty for Debian's.
    [[nodiscard]] BootFiles boot_files(const std::string& kernel, const Path& rdma_core) const;

    /// The command line that runs `command` in the image's root. `binds` are bubblewrap's options.
    [[nodiscard]] Arguments enter(const Arguments& binds, const Arguments& command) const;
};

} // namespace weft::qemu
