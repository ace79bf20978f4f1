// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A lab with no VM and no subnet manager, whose supervisor and fabric are threads of the test.
#pragma once

#include "api/client.hpp"
#include "api/faults.hpp"
#include "api/guests.hpp"
#include "api/lab.hpp"
#include "api/telemetry.hpp"

#include <gmock/gmock.h>

namespace weft::test {

class ApiLab {
  public:
    explicit ApiLab(const std::string& topology = "star:4");
    ApiLab(const ApiLab&) = delete;
    ApiLab& operator=(const ApiLab&) = delete;
    ~ApiLab();

    // NOLINTBEGIN(modernize-use-nodiscard): a test may want only the effect
    template <class Request> api::Json ask(const Request& request) const {
        return api::parse(api::Pending{folder(), request}.wait());
    }
    /// The message of the error that it must get.
    template <class Request>
    std::string refusal(const Request& request, Status status = Status::usage) const try {
        ADD_FAILURE() << "it was answered: " << ask(request);
        return {};
    } catch (const Failure& failure) {
        EXPECT_EQ(failure.status(), status) << failure.what();
        return failure.what();
    }
    // NOLINTEND(modernize-use-nodiscard)

    /// Sends these bytes, and returns the whole response.
    [[nodiscard]] std::string exchange(std::string_view bytes) const;
    [[nodiscard]] api::Json port(const std::string& name) const { return ask(api::GetPort{name}); }

    /// As when one of its processes ends.
    void fail(const std::string& cause) const;
    [[nodiscard]] const lab::LabFolder& folder() const;

  private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

} // namespace weft::test
