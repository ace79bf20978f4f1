# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Everything is built inside cached Debian 13 trees, called layers; see
# Documentation/internals/development.rst.

image := "$$(qemu/guest/image path)"
# $(call layer,NAME) is that layer's folder. The first use makes it.
layer = "$$(qemu/guest/image layer $1)"
enter = tree=$(call layer,$1)/root && qemu/guest/enter "$$tree" --unsetenv MAKEFLAGS --unsetenv MAKELEVEL
# The compiler's cache is kept with the image, and serves every checkout.
ccache := --bind $(image)/ccache /ccache --setenv CCACHE_DIR /ccache --setenv CCACHE_BASEDIR "$$PWD" \
	--setenv CCACHE_NOHASHDIR 1 --setenv CCACHE_DEPEND 1 \
	--setenv CCACHE_MAXSIZE 1G --setenv CMAKE_CXX_COMPILER_LAUNCHER ccache
in = $(call enter,$1) $(ccache) --bind "$$PWD" "$$PWD" --chdir "$$PWD" --
in_build := $(call in,build)
# Under a fixed path, since make and Kbuild cannot have spaces in one.
at_fixed_path = $(call enter,$1) --bind . /weft --chdir /weft
guest_make := kernel=$(call layer,stable) && $(call at_fixed_path,check) --ro-bind "$$kernel" /kernel -- \
	make -s -j$(shell nproc) -f qemu/guest/Makefile
ninja := ninja -j$(shell tools/package/jobs) -C
browser := chromium=chromium chromium-driver=chromedriver \
	python3-selenium=/usr/lib/python3/dist-packages/selenium
mpi := openmpi-bin=mpirun libopenmpi-dev=mpicxx g++=g++
kernel_tools := gcc=gcc flex=flex bison=bison bc=bc libelf-dev=/usr/include/gelf.h xz-utils=xz
pytest := /usr/bin/python3 -m pytest -p no:cacheprovider -v --junitxml=build/lab-tests.xml \
	--weft-keep=build/failures

ifndef side_by_side
.NOTPARALLEL:
endif
.PHONY: all host root labs programs lab-layer guest-files stable-layer wheel demo demo-ai test test-unit \
	test-programs test-lab test-long test-long-lab test-debug-kernel test-upstream test-arm64 arm64 \
	unit-program container install deb upstream ranks simulate test-threads fuzz debug-kernel bench plots lint format \
	docs clean

all: labs build/share/man/man1/weft.1
	@touch build/done

# All that a lab needs. weft compiles while the guests' layers download and install.
labs: host
	@$(MAKE) -s -j side_by_side=yes -o host programs lab-layer guest-files

programs: root
	@$(MAKE) -s -o root build/release/build.ninja
	@$(in_build) nice $(ninja) build/release

lab-layer stable-layer: host
	@qemu/guest/image layer $(@:-layer=) >/dev/null

guest-files: lab-layer stable-layer
	@qemu/guest/outfit stable >/dev/null

host:
	@qemu/guest/install-host-tools bubblewrap=bwrap mmdebstrap=mmdebstrap uidmap=newuidmap \
		debian-archive-keyring=/usr/share/keyrings/debian-archive-keyring.gpg
	@qemu/guest/check-host

# What was built in another tree is of no use in this one.
root: host
	@layer=$(call layer,build) && mkdir -p $(image)/ccache && \
		{ cmp -s "$$layer/id" build/image-id || { rm -rf build; mkdir build; cp "$$layer/id" build/image-id; }; }

build/release/build.ninja: | root
	@$(in_build) cmake -S . -B build/release -G Ninja --log-level=WARNING

# With sanitizers, clang takes two thirds of GCC's time.
build/sanitize/build.ninja: | root
	@$(call in,check) cmake -S . -B build/sanitize -G Ninja --log-level=WARNING -DWEFT_UNIT_TESTS=ON \
		-DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 -DWEFT_SANITIZE=ON

build/share/man/man1/weft.1: $(addprefix Documentation/,conf.py reference/commands.rst reference/topologies.rst \
		reference/faults.rst) lab/config/options.hpp fabric/telemetry/counter_names.hpp | root
	@$(call in,manual) sphinx-build -q -a -b man -d build/man-trees Documentation build/share/man

# weft for an arm64 host, laid out in build/arm64 as build is.
for_arm64 := -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
	-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
arm64: root
	@$(call in,cross) sh -ec 'cmake -S . -B build/arm64/release $(for_arm64); $(ninja) build/arm64/release'

test-arm64: root
	@$(call in,cross) sh -ec 'cmake -S . -B build/arm64/unit $(for_arm64) -DWEFT_UNIT_TESTS=ON \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=; $(ninja) build/arm64/unit; \
		timeout 3600 qemu-aarch64 -cpu neoverse-n1 build/arm64/unit/tests/unit/unit-tests --gtest_brief=1'

CONTAINER_ENGINE = $(if $(shell command -v podman),podman,docker)
container:
	$(CONTAINER_ENGINE) build $(CONTAINER_FLAGS) -t weft -f tools/package/Containerfile .

# With the host's own MPI, whichever that is.
MPICXX = mpicxx
ranks: all build/bin/weft-rank
build/bin/weft-rank: $(wildcard tools/rank/*pp) lab/daemon/rank_message.hpp lab/daemon/rank_rings.hpp | root
	@mkdir -p $(@D)
	$(MPICXX) -std=c++20 -O2 -DOMPI_SKIP_MPICXX -Ilab -o $@ $(filter %.cpp,$^)

# Under sudo it does not build, which would be as root, and checks that the build is up to date.
PREFIX = /usr/local
install:
	@if [ -z "$$SUDO_USER" ]; then $(MAKE) -s all; elif [ ! -e build/done ] || \
		[ "$$(find base fabric firmware include lab libraries qemu tools -type f -newer build/done)" ]; then \
		echo 'weft: run "make" first, without sudo' >&2; exit 1; fi
	@tools/package/install build "$(DESTDIR)$(PREFIX)"

deb: root
	@$(call at_fixed_path,package) --ro-bind "$$tree/var/lib/dpkg" /var/lib/dpkg -- \
		tools/package/build-debs

wheel: root
	@rm -rf build/python
	@$(call in,check) python3 -m pip wheel --quiet --no-cache-dir --no-index --no-build-isolation --wheel-dir build .

upstream: root
	@tools/upstream/fetch-source sid rdma-core build/upstream/rdma-core-source
	@$(call at_fixed_path,package) --setenv AUTHOR "$(AUTHOR)" -- \
		sh -ec 'tools/upstream/linux; tools/upstream/rdma-core'

# Debian 13's sparse cannot read the newest kernel's headers.
test-upstream: upstream
	@tools/upstream/fetch-source sid sparse build/upstream/sparse
	@$(call at_fixed_path,package) -- sh -ec 'tests/upstream/linux; tests/upstream/rdma-core'

demo: labs
	@build/bin/weft run --lab demo -- tools/demo

demo-ai: labs
	@build/bin/weft run --lab demo examples/labs/ai.toml -- examples/recipes/drill pulled-cable pytorch

test: test-unit test-lab

# CI starts this in the background, hence the lock.
unit-program: root build/sanitize/build.ninja
	@$(call in,check) flock build/sanitize $(ninja) build/sanitize

test-unit: unit-program
	@$(call in,check) timeout 600 build/sanitize/tests/unit/unit-tests --gtest_brief=1 \
		--gtest_output=xml:build/unit-tests.xml

test-programs: all
	@qemu/guest/install-host-tools python3-pytest=/usr/lib/python3/dist-packages/pytest gdb=gdb zstd=zstd \
		ibverbs-utils=ibv_devices crun=crun $(browser) $(mpi)
	@$(MAKE) -s build/bin/weft-rank
	@$(guest_make) test-programs
	@build/bin/weft image build latest oldstable tshark plot

test-lab: test-programs
	@$(pytest) tests/lab -m 'not long' $(PYTEST_FLAGS)

test-long: test-arm64 simulate test-threads test-debug-kernel test-long-lab test-upstream fuzz

test-long-lab: test-programs deb upstream
	@qemu/guest/install-host-tools git=git podman=podman runc=runc qemu-user-static=qemu-aarch64-static \
		binfmt-support=/usr/sbin/update-binfmts $(kernel_tools)
	@$(pytest) tests/lab -m 'long and not debug_only' $(PYTEST_FLAGS)

test-debug-kernel: test-programs debug-kernel
	@WEFT_TEST_SLOWNESS=4 $(pytest) tests/lab --debug-kernel -m 'debug_kernel or debug_only' $(PYTEST_FLAGS)

SEED = 1
SEEDS = 100000
SHARDS = 1 2
simulate: root build/release/build.ninja
	@$(in_build) $(ninja) build/release simulation
	@for shards in $(SHARDS); do \
		$(in_build) build/release/tests/model/simulation $(SEED) $(SEEDS) $$shards || exit; done

# The fabric's threads, under ThreadSanitizer.
test-threads: root
	@$(call in,check) sh -ec 'cmake -S . -B build/threads -G Ninja --log-level=WARNING -DWEFT_UNIT_TESTS=ON \
		-DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=Debug \
		-DCMAKE_CXX_FLAGS_DEBUG="-g1 -O1 -fsanitize=thread"; $(ninja) build/threads simulation unit-tests; \
		export TSAN_OPTIONS=halt_on_error=1; build/threads/tests/model/simulation $(SEED) 500 2; \
		build/threads/tests/unit/unit-tests --gtest_brief=1 --gtest_filter="*Divided*:*Shards*:Team.*"'

FUZZ_SECONDS = 900
fuzz: all
	@$(call in,check) cmake -S . -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-g1 -O1' -DWEFT_SANITIZE=ON -DWEFT_FUZZ=ON
	@$(call in,check) $(ninja) build/fuzz
	@build/bin/weft run --lab fuzz spine-leaf:2,leaves=2,spines=1,links=1 --vm none -- sh -ec \
		'weft routes save build/fuzz/routes.jsonl; weft routes save --dump build/fuzz/routes.dump'
	@$(call in,check) tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

# It is cached with the image.
debug-kernel: root
	@mkdir -p $(image)/debug
	@$(call at_fixed_path,package) --bind $(image)/debug /debug -- /weft/qemu/guest/debug-kernel /debug

bench: all
	@qemu/guest/install-host-tools python3=/usr/bin/python3 $(browser) $(mpi)
	@$(MAKE) -s build/bin/weft-rank
	@$(in_build) $(ninja) build/release firmware-bench echo-device
	@$(guest_make) test-programs
	@PYTHONPATH=tests/lab:libraries/python /usr/bin/python3 tests/bench/bench.py $(BENCH)

plots: all
	@mkdir -p build/plots
	@cd build/plots && for example in model adaptive-routing congestion allreduce ethernet training; do \
		PATH="$$PWD/../bin:$$PATH" ../../examples/sim/$$example || exit; done
	@cp build/plots/*.png Documentation/plots/

# Debian has no linter for TypeScript, so these come from npm. The build itself needs none of them.
build/lint/installed: tools/dashboard/package-lock.json | root
	@qemu/guest/install-host-tools npm=npm
	@mkdir -p build/lint && cp tools/dashboard/package*.json build/lint/
	@npm ci --prefix build/lint --ignore-scripts --no-audit --no-fund --loglevel=error && touch $@

lint: all docs build/lint/installed
	@$(guest_make) sparse
	@$(call in,check) tests/lint

format: build/lint/installed
	@$(call in,check) tests/lint --format

docs: root
	@$(call in,manual) sphinx-build -q -W -b html Documentation build/html

clean:
	rm -rf build
