// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One of the lab's OpenSMs as the weft command sees it, wherever it runs.
#pragma once

#include "api/lab.hpp"

namespace weft::lab {

class OpenSm {
  public:
    /// Throws if the lab has none.
    OpenSm(const Lab& lab, const Plan& plan) : OpenSm(lab, plan, plan.manager) {}
    OpenSm(const Lab& lab, const Plan& plan, const ManagerPlan& own);

    /// From this many bytes on.
    [[nodiscard]] std::string log(size_t from = 0) const;
    /// What it has printed, which is where it complains of its files.
    [[nodiscard]] std::string output(size_t from = 0) const;

    /// How much of both there is.
    struct Mark {
        size_t log = 0;
        size_t output = 0;
    };
    [[nodiscard]] Mark mark() const { return {log().size(), output().size()}; }
    /// The lines that say that its configuration is wrong, each once.
    [[nodiscard]] Arguments complaints_since(Mark mark) const;
    /// If its routes are now of none of the engines that its options name: a message that says so.
    [[nodiscard]] std::optional<std::string> fallback() const;
    /// For one that has ended unasked.
    [[nodiscard]] Failure last_words() const;

    void stop() const { order("stop"); }
    // Each returns when OpenSM has swept the fabric, and throws if it ends first.
    void restart() const;
    void reload() const;
    /// For one that ends after this many bytes of its log.
    void wait_for_sweep(size_t before = 0) const;

  private:
    void order(const std::string& action) const;
    [[nodiscard]] std::string read(const std::string& name, size_t from) const;
    void sweep_after(const std::string& action) const;

    const Lab& lab_;
    const Plan& plan_;
    const ManagerPlan& own_;
};

/// Manager::fallback() of each of the lab's managers whose log can be read.
Arguments fallbacks(const Lab& lab, const Plan& plan);

} // namespace weft::lab
