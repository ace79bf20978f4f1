// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Taking an HCA out of a running guest and putting it back, by PCIe hot-plug.
#pragma once

#include "lab/lab.hpp"

namespace weft::lab {

/// `slot` counts the guest's HCAs from 1. Returns when the guest has let go of it or has it again,
/// and at once if that is so already.
void set_plugged(const Lab& lab, const Plan& plan, const Guest& guest, unsigned slot, bool plugged);

} // namespace weft::lab
