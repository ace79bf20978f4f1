// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A template is the saved state of a VM that has booted as far as all guests have in common: it has
// its root file system and its modules, but no name, no HCA, no NIC and no shared folder. A guest
// that is restored from it finds those by scanning its PCI bus again.
#pragma once

#include "machine/arguments.hpp"

namespace weft::qemu {

class Template {
  public:
    /// Whether this guest can start from a template. What the user adds to QEMU's or the kernel's
    /// command line, a debugger, and a kernel that is being worked on, must each see a real boot.
    /// So must an IOMMU, since the firmware lists the devices that are behind it.
    static bool suits(const Hardware& hardware, const Guest& guest);

    /// The template for this guest's sizes and for its files as they are now. It may not exist.
    Template(const Hardware& hardware, const Guest& guest);

    [[nodiscard]] const Path& folder() const { return folder_; }
    /// QEMU's migration stream.
    [[nodiscard]] Path state() const { return folder_ / "state"; }
    /// What the console had printed.
    [[nodiscard]] Path console() const { return folder_ / "console"; }

    /// Reads all of it, and compares it with its checksum.
    [[nodiscard]] bool is_intact() const;
    /// Boots a VM and saves it, unless the template is intact. Throws if the VM does not boot.
    void obtain(const Hardware& hardware, const Guest& guest,
                void (*say)(const std::string&)) const;

  private:
    [[nodiscard]] std::string seal(const Path& folder) const;

    std::string key_; ///< all that the template depends on
    Path folder_;
};

} // namespace weft::qemu
