# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
find_package(GTest REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests device GTest::gmock GTest::gtest_main)
target_precompile_headers(unit-tests PRIVATE <gmock/gmock.h> <fabric/fabric.hpp>)
