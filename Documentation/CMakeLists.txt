# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The manual pages, which conf.py lists.
set(out ${PROJECT_BINARY_DIR}/../share/man)
add_custom_command(
  OUTPUT ${out}/man1/weft.1
  COMMAND sphinx-build -q -a -b man -d ${CMAKE_CURRENT_BINARY_DIR}/trees . ${out}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS conf.py reference/commands.rst reference/topologies.rst reference/faults.rst
          ${PROJECT_SOURCE_DIR}/lab/config/options.hpp
          ${PROJECT_SOURCE_DIR}/fabric/telemetry/counter_names.hpp
  VERBATIM)
add_custom_target(manual-pages ALL DEPENDS ${out}/man1/weft.1)
