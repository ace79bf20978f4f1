# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# These libraries run in guests, and are packed into the initramfs.
find_package(PkgConfig REQUIRED)
pkg_check_modules(mpi REQUIRED IMPORTED_TARGET GLOBAL ompi-c)

add_library(weft-collectives SHARED endpoint.cpp group.cpp
            ${PROJECT_SOURCE_DIR}/fabric/hosts/reduction_member.cpp)
target_include_directories(weft-collectives PRIVATE ${PROJECT_BINARY_DIR}/layers/hosts
                           ${PROJECT_BINARY_DIR}/layers/wire)
target_include_directories(weft-collectives PUBLIC include)
target_link_libraries(weft-collectives PUBLIC ibverbs)

add_library(weft-mpi SHARED mpi.cpp)
target_compile_definitions(weft-mpi PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(weft-mpi PRIVATE weft-collectives PkgConfig::mpi)

foreach(library weft-collectives weft-mpi)
  target_link_options(${library} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${library} PROPERTIES SKIP_BUILD_RPATH ON
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/../lib/weft)
endforeach()
set_target_properties(weft-collectives PROPERTIES SOVERSION 1)
