# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The C++ of weft. The Makefile runs this in the layer "build".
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
set(CMAKE_UNITY_BUILD_BATCH_SIZE 20)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Guest memory is read as whatever type the contract says is there, hence no strict aliasing.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers
                    -fno-strict-aliasing)

# GCC would spend a quarter of its time collecting garbage. This costs about 300 MB more for each job.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>")

option(WEFT_LINT "Also describe the code that is built elsewhere, for clang-tidy" OFF)
option(WEFT_UNIT_TESTS "Build the unit tests in place of the programs" OFF)
option(WEFT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
option(WEFT_FUZZ "Build the fuzzers, which need clang" OFF)
if(WEFT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -w)
endif()

# weft_layer(FOLDER [LAYER...]) makes a library of a folder. Its headers are reached through a folder
# of the build's that holds a link to it and nothing else. Links are private, so a layer can include
# only the layers that it names, and it can name only those that are declared before it.
function(weft_layer folder)
  get_filename_component(name ${folder} NAME)
  foreach(other ${ARGN})
    if(NOT TARGET ${other})
      message(FATAL_ERROR "${folder} cannot use ${other}, which is not below it")
    endif()
  endforeach()
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${view}/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|preload.*)\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${view})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(${name} includes)
endfunction()

# An include with ".." in it would get round that.
add_custom_target(includes VERBATIM WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND sh -c
  "! grep -rnE --include='*pp' '#\\s*include\\s*[\"<](/|.*[.][.]/)' base firmware fabric qemu lab libraries tools")

option(WEFT_STATIC "Link the programs so that they run on a host older than the root" ON)

function(weft_program name folder source)
  add_executable(${name} ${source})
  target_link_libraries(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/../${folder})
  # With plain -static, a program reads all its unwind tables as it starts, and they stay resident.
  target_link_options(${name} PRIVATE $<$<BOOL:${WEFT_STATIC}>:-static-pie> -Wl,--gc-sections)
endfunction()

add_library(contract INTERFACE)
target_include_directories(contract INTERFACE include include/uapi)
add_library(agent INTERFACE)
target_include_directories(agent INTERFACE qemu/guest)
add_library(verbs INTERFACE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/layers/verbs)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/libraries/verbs ${PROJECT_BINARY_DIR}/layers/verbs/verbs SYMBOLIC)
target_include_directories(verbs INTERFACE ${PROJECT_BINARY_DIR}/layers/verbs)

weft_layer(base)

weft_layer(firmware/wire)
target_link_libraries(wire PRIVATE deflate)
weft_layer(firmware/link wire)
weft_layer(firmware/management wire link)
weft_layer(firmware/switch wire link management)
weft_layer(firmware/hca wire link management contract)

# A topology is described in these, so whatever has one sees them. None of them is a device.
set(nodes base contract wire link management)
weft_layer(fabric/topology ${nodes})
list(APPEND nodes topology)
weft_layer(fabric/network ${nodes} hca switch)
set(devices ${nodes} hca switch network)
weft_layer(fabric/hosts ${devices})
weft_layer(fabric/kernel ${devices} hosts)
weft_layer(fabric/analysis/routes ${nodes})
weft_layer(fabric/telemetry ${devices} routes)
weft_layer(fabric/analysis/diagnosis ${nodes} routes telemetry)
weft_layer(fabric/faults ${devices} telemetry)
weft_layer(fabric/workload ${nodes} hosts)
weft_layer(fabric/simulator ${devices} hosts faults workload)

weft_layer(qemu/device ${devices})
weft_layer(qemu/machine ${nodes})
target_link_libraries(machine PRIVATE deflate)
weft_layer(libraries/umad base)

weft_layer(lab/api ${nodes})
target_link_libraries(api PRIVATE boost_url)
weft_layer(lab/native ${devices} hosts kernel telemetry device umad verbs)
weft_layer(lab/daemon ${devices} hosts kernel routes telemetry faults workload simulator device machine umad verbs api native)
weft_layer(lab/host base wire verbs native)
weft_layer(lab/config ${nodes} hosts faults workload machine umad api native daemon host)
target_link_libraries(config PRIVATE boost_url deflate)
weft_layer(lab/http ${nodes} api)
# GCC warns of each lambda in a coroutine whose file is compiled as a part of another.
target_compile_options(http PUBLIC -Wno-subobject-linkage -Wno-unknown-warning-option)
set(supervising ${nodes} hosts routes telemetry diagnosis faults workload machine umad api native host config daemon http)
weft_layer(lab/supervisor ${supervising} agent verbs)

weft_layer(tests/support ${devices} hosts)
set(everything ${devices} ${supervising} kernel simulator verbs device supervisor support)
list(REMOVE_DUPLICATES everything)
set_target_properties(support PROPERTIES EXCLUDE_FROM_ALL ON)
add_subdirectory(tests/model EXCLUDE_FROM_ALL)

if(WEFT_FUZZ)
  add_subdirectory(tests/fuzz)
  set_target_properties(http supervisor PROPERTIES EXCLUDE_FROM_ALL ON)
elseif(WEFT_UNIT_TESTS)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/api)
else()
  weft_program(weft-fabric lib/weft lab/daemon/main.cpp ${devices} hosts kernel routes telemetry faults workload simulator device umad
               verbs api native daemon)
  weft_program(weft-host lib/weft lab/host/main.cpp base wire verbs native host)
  weft_program(weft-supervisor lib/weft lab/supervisor/main.cpp ${supervising} supervisor)
  weft_layer(tools/web ${nodes} api http)
  weft_layer(tools/cli ${nodes} hosts routes telemetry diagnosis faults workload machine api native host config
             daemon web)
  target_compile_definitions(cli PRIVATE CLI11_COMPILE)
  weft_program(weft bin tools/cli/main.cpp ${nodes} api cli)
  target_compile_definitions(weft PRIVATE CLI11_COMPILE WEFT_VERSION="${PROJECT_VERSION}")

  # It is preloaded into programs that run in the root, so it alone is not static.
  add_library(weft-umad SHARED libraries/umad/preload.cpp libraries/umad/preload_binds.cpp
              libraries/umad/client.cpp base/posix.cpp)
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
  add_subdirectory(tools/dashboard)
  if(WEFT_LINT)
    # qemu/guest/Makefile builds the collectives libraries for guests, and "make ranks" builds
    # weft-rank with the host's MPI. A recipe builds its own program.
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(mpi REQUIRED IMPORTED_TARGET ompi-c)
    foreach(folder libraries/collectives tools/rank examples/recipes)
      get_filename_component(name ${folder} NAME)
      file(GLOB sources ${folder}/*.cpp)
      add_library(${name} OBJECT ${sources})
      target_include_directories(${name} PRIVATE libraries/collectives/include fabric firmware lab)
      target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX)
      target_link_libraries(${name} PRIVATE PkgConfig::mpi)
    endforeach()
  endif()
  add_subdirectory(tests/bench EXCLUDE_FROM_ALL)

  # A packet passes through small functions in several layers, which inlining across files joins up.
  set_target_properties(link management switch hca simulator weft-fabric
                        PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
  # The command and the supervisor use these, but no device. Compiled as one with their neighbours,
  # they would bring the firmware along, which takes most of a minute to link.
  set_source_files_properties(fabric/faults/drill.cpp fabric/faults/fault.cpp
    fabric/faults/vocabulary.cpp
    fabric/hosts/patterns.cpp fabric/telemetry/partitions.cpp
    fabric/telemetry/reading.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_target_properties(supervisor PROPERTIES UNITY_BUILD_BATCH_SIZE 16) # two halves
  # None of this is on a packet's way, and it is most of the compiler's time.
  foreach(target base workload topology network faults telemetry routes diagnosis kernel native daemon)
    target_compile_options(${target} PRIVATE -O2)
  endforeach()
  target_compile_options(api PRIVATE -O1)
  foreach(target web cli weft)
    target_compile_options(${target} PRIVATE -Og) # quicker to compile than -O0
  endforeach()
  # The supervisor runs as long as its lab does, and most of its memory is its own code.
  foreach(target machine config http supervisor weft-supervisor host weft-host)
    target_compile_options(${target} PRIVATE -Os)
  endforeach()
endif()
