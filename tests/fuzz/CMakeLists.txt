# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Each file is a libFuzzer target.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} ${devices} hosts kernel routes telemetry diagnosis faults workload simulator device machine umad verbs api
                        native daemon host config support)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endforeach()
