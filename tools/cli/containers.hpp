// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a container needs in order to join a lab as one of its hosts.
#pragma once

#include "cli/output.hpp"

namespace weft::cli {

struct Container {
    Arguments options; ///< for "podman run" and "docker run"
    Json config;       ///< a bundle's config.json, for crun and runc
};

Container describe_container(const lab::LabFolder& lab, const std::string& host);

} // namespace weft::cli
