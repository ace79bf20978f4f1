# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The C++ of weft. The Makefile runs this inside the build root.
cmake_minimum_required(VERSION 3.25)
file(STRINGS debian/changelog release LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" release "${release}")
project(weft VERSION ${release} LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of the time of a compiler or of clang-tidy goes to library headers, so several of a layer's
# files are compiled as one. Their private names must therefore differ.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Guest memory is read as whatever type the contract says is there, hence no strict aliasing.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers
                    -fno-strict-aliasing)

option(WEFT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
option(WEFT_FUZZ "Build the fuzzers, which need clang" OFF)
if(WEFT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -w)
endif()

# weft_layer(FOLDER [LAYER...]) makes a library of a folder. Its headers are reached through a
# folder of the build's that holds a link to it and nothing else, so a layer cannot include one that
# it does not depend on.
function(weft_layer folder)
  get_filename_component(name ${folder} NAME)
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${view}/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|preload)\\.cpp$")
  set(scope INTERFACE)
  if(sources)
    set(scope PUBLIC)
    add_library(${name} STATIC ${sources})
  else()
    add_library(${name} INTERFACE)
  endif()
  target_include_directories(${name} ${scope} ${view})
  target_link_libraries(${name} ${scope} ${ARGN})
endfunction()

option(WEFT_STATIC "Link the programs so that they run on a host older than the root" ON)

function(weft_program name folder source)
  add_executable(${name} ${source})
  target_link_libraries(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/../${folder})
  target_link_options(${name} PRIVATE $<$<BOOL:${WEFT_STATIC}>:-static>)
endfunction()

add_library(contract INTERFACE)
target_include_directories(contract INTERFACE include)

weft_layer(base)
weft_layer(firmware/wire deflate)
weft_layer(firmware/link wire)
weft_layer(firmware/management link)
weft_layer(firmware/switch management)
weft_layer(firmware/hca management contract)
weft_layer(fabric/topology switch hca base)
weft_layer(fabric/network topology hca)
weft_layer(fabric/hosts hca base)
weft_layer(fabric/faults network)
weft_layer(fabric/simulator faults hosts)
weft_layer(fabric/telemetry network)
weft_layer(fabric/analysis/routes network)
weft_layer(fabric/analysis/diagnosis routes telemetry)
weft_layer(qemu/device network)
weft_layer(libraries/umad base)
weft_layer(lab/daemon device umad simulator diagnosis)
weft_layer(qemu/machine daemon api)
weft_layer(lab/config machine supervisor)
weft_layer(lab/api config)
weft_layer(lab/supervisor api)

weft_layer(tests/support simulator)
set_target_properties(support PROPERTIES EXCLUDE_FROM_ALL ON)
add_subdirectory(tests/model EXCLUDE_FROM_ALL)

if(WEFT_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(WEFT_SANITIZE)
  add_subdirectory(tests/unit)
else()
  weft_program(weft-fabric lib/weft lab/daemon/main.cpp daemon)
  # A packet passes through small functions in several layers, which inlining across files joins up.
  set_target_properties(link management switch hca simulator weft-fabric
                        PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

  weft_layer(lab/http boost_url web)
  # Its library takes longer to compile than all the rest of it.
  target_compile_options(http PRIVATE -O0)
  weft_layer(tools/web supervisor http)
  weft_layer(tools/cli web)
  target_compile_definitions(cli PUBLIC CLI11_COMPILE)
  weft_program(weft bin tools/cli/main.cpp cli)
  target_compile_definitions(weft PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
  # It is preloaded into programs that run in the root, so it alone is not static.
  add_library(weft-umad SHARED libraries/umad/preload.cpp libraries/umad/client.cpp base/posix.cpp)
  target_include_directories(weft-umad PRIVATE ${PROJECT_BINARY_DIR}/layers/base
                             ${PROJECT_BINARY_DIR}/layers/umad)
  target_link_options(weft-umad PRIVATE -static-libstdc++ -Wl,--exclude-libs,ALL)
  set_target_properties(weft-umad PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD OFF
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/../lib/weft)

  # The build's folder is laid out as an installation is, with the whole checkout for its sources.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/../share/weft)
  file(REAL_PATH ${PROJECT_BINARY_DIR}/../share/weft shared)
  file(RELATIVE_PATH checkout ${shared} ${PROJECT_SOURCE_DIR})
  file(CREATE_LINK ${checkout} ${shared}/source SYMBOLIC)
  add_subdirectory(Documentation)
  add_subdirectory(tools/dashboard)
  add_subdirectory(libraries/collectives)
  # Only for the linter. "make ranks" builds it with the host's MPI.
  file(GLOB rank_sources tools/rank/*.cpp)
  add_library(rank OBJECT EXCLUDE_FROM_ALL ${rank_sources})
  target_include_directories(rank PRIVATE ${PROJECT_BINARY_DIR}/layers/daemon)
  target_compile_definitions(rank PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(rank PRIVATE PkgConfig::mpi)
  add_subdirectory(tests/bench EXCLUDE_FROM_ALL)
  # None of this is on a packet's way, and it is most of the compiler's time.
  foreach(target topology network faults telemetry routes diagnosis)
    target_compile_options(${target} PRIVATE -O2)
  endforeach()
  target_compile_options(web PRIVATE -O1)
  foreach(target machine config api supervisor cli weft)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endif()
