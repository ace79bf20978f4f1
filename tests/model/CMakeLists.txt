# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(sim STATIC ${sources})
target_include_directories(sim PUBLIC ..)
target_link_libraries(sim support)

add_executable(simulation main.cpp)
target_link_libraries(simulation sim)
