# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
find_package(GTest REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests model ${everything} GTest::gmock GTest::gtest_main)
set_target_properties(unit-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 4)
