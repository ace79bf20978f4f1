# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
find_package(benchmark REQUIRED)

weft_program(echo-device libexec echo_device.cpp ${devices} device daemon)

# Google Benchmark is not static, so it runs in the root.
add_executable(firmware-bench firmware.cpp frugality.cpp)
target_link_libraries(firmware-bench ${devices} hosts faults simulator support benchmark::benchmark)
set_target_properties(firmware-bench PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/../libexec)
