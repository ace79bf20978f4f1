# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# They are part of the unit tests' program.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(unit-tests PRIVATE ${sources})
