// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The files that come with the weft command, and the image: the cached layers that hold QEMU, the
// guests' disk and the kernels. The scripts in qemu/guest make them.
#pragma once

#include "base/process.hpp"
#include "base/text.hpp"

namespace weft::qemu {

/// The folder that has bin/, lib/ and share/.
Path installation();

/// Where a script or source file is installed. `path` is its path in the checkout.
Path installed_source(const Path& path);
/// One of the scripts in qemu/guest.
inline Path image_script(const char* name) { return installed_source("qemu/guest") / name; }

enum class Architecture : uint8_t { amd64, arm64 };

#ifdef __aarch64__
constexpr Architecture native_architecture = Architecture::arm64;
#else
constexpr Architecture native_architecture = Architecture::amd64;
#endif

/// Debian's name for it.
inline const char* name_of(Architecture architecture) {
    return architecture == Architecture::amd64 ? "amd64" : "arm64";
}
/// Linux's and QEMU's name for it.
inline const char* machine_of(Architecture architecture) {
    return architecture == Architecture::amd64 ? "x86_64" : "aarch64";
}

/// A Debian tree in which programs run on the host. qemu/guest/recipe/layers has their names.
struct Layer {
    Path folder;

    /// Where the layer is, or would be once it was made.
    static Layer locate(const std::string& name = "lab");
    /// Returns the layer, making it first if needed, with progress on standard error.
    static Layer obtain(const std::string& name = "lab");

    [[nodiscard]] bool exists() const { return std::filesystem::exists(folder); }
    [[nodiscard]] Path image() const { return folder.parent_path(); }
    [[nodiscard]] Path root() const { return folder / "root"; }
    /// Whether we are running in weft's container, whose root is this tree.
    [[nodiscard]] bool is_container() const;

    /// The command line that runs `command` in the tree. `binds` are bubblewrap's options.
    [[nodiscard]] Arguments enter(const Arguments& binds, const Arguments& command) const;
};

/// What a guest boots.
struct BootFiles {
    std::string release;
    Path kernel;
    Path initramfs; ///< with the driver and the provider
    Path system_disk;
    std::vector<Path> layer_disks; ///< laid over the system disk, in this order

    /// Builds what is out of date. `kernel` is a layer's name, "debug" or a build tree's
    /// absolute path, and `rdma_core` is empty for Debian's.
    static BootFiles obtain(const std::string& kernel, Architecture architecture,
                            const Path& rdma_core);
};

/// A layer disk with packages installed and scripts run, which is made once and cached.
Path added_disk(Architecture architecture, const Arguments& packages, const Arguments& scripts);
/// A tree with that disk's files, which is cached too.
Path unpacked_disk(const Path& disk);

} // namespace weft::qemu
