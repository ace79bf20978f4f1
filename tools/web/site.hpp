// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What "weft web" serves: the dashboard's files, and the lab's API, to which it passes requests on.
#pragma once

#include "api/folder.hpp"

#include <functional>

namespace weft::web {

struct Site {
    lab::LabFolder lab;
    std::string token;
    Path dashboard; ///< the folder with the dashboard's files

    /// Serves until `goes_on`, which is called every 100 ms, returns false or throws.
    void serve(posix::Fd listener, const std::function<bool()>& goes_on) const;
};

} // namespace weft::web
