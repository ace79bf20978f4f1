# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(model STATIC ${sources})
target_include_directories(model PUBLIC ..)
target_link_libraries(model ${devices} hosts faults support)

add_executable(simulation main.cpp)
target_link_libraries(simulation model)
