# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Everything is built inside a cached Debian 13 root; see Documentation/internals/development.rst.

image := "$$(qemu/guest/image path)"
enter := qemu/guest/enter $(image)/root --unsetenv MAKEFLAGS --unsetenv MAKELEVEL
# The compiler's cache is kept with the image, and serves every checkout.
ccache := --bind $(image)/ccache /ccache --setenv CCACHE_DIR /ccache --setenv CCACHE_BASEDIR "$$PWD" \
	--setenv CCACHE_NOHASHDIR 1 --setenv CCACHE_MAXSIZE 1G --setenv CMAKE_CXX_COMPILER_LAUNCHER ccache
in_root := $(enter) $(ccache) --bind "$$PWD" "$$PWD" --chdir "$$PWD" --
# Under a fixed path, since make and Kbuild cannot have spaces in one.
guest_make := $(enter) --bind . /weft --chdir /weft -- make -s -j$(shell nproc) -f qemu/guest/Makefile
browser := chromium=chromium chromium-driver=chromedriver \
	python3-selenium=/usr/lib/python3/dist-packages/selenium
mpi := openmpi-bin=mpirun libopenmpi-dev=mpicxx g++=g++
kernel_tools := gcc=gcc flex=flex bison=bison bc=bc libelf-dev=/usr/include/gelf.h xz-utils=xz
pytest := /usr/bin/python3 -m pytest -p no:cacheprovider -v --junitxml=build/lab-tests.xml \
	--weft-keep=build/failures

.NOTPARALLEL:
.PHONY: all root wheel demo test test-unit test-programs test-lab test-long test-long-lab \
	test-debug-kernel test-upstream install deb upstream ranks simulate fuzz debug-kernel bench plots lint format docs clean

all: root build/release/build.ninja
	@$(in_root) ninja -C build/release
	@for kernel in stable latest; do \
		qemu/guest/outfit $(image) "$$PWD/build/lib/weft" $$kernel >/dev/null || exit; done
	@touch build/done

# What was built in another root is of no use in this one.
root:
	@qemu/guest/install-host-tools bubblewrap=bwrap mmdebstrap=mmdebstrap uidmap=newuidmap \
		debian-archive-keyring=/usr/share/keyrings/debian-archive-keyring.gpg
	@qemu/guest/image build
	@mkdir -p $(image)/ccache
	@cmp -s $(image)/id build/image-id || { rm -rf build; mkdir build; cp $(image)/id build/image-id; }

build/release/build.ninja: | root
	@$(in_root) cmake -S . -B build/release -G Ninja --log-level=WARNING

build/sanitize/build.ninja: | root
	@$(in_root) cmake -S . -B build/sanitize -G Ninja --log-level=WARNING \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 -DWEFT_SANITIZE=ON

# With the host's own MPI, whichever that is.
MPICXX = mpicxx
ranks: all build/bin/weft-rank
build/bin/weft-rank: $(wildcard tools/rank/*pp) lab/daemon/rank_message.hpp | root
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
	@$(enter) --bind . /weft --chdir /weft --ro-bind $(image)/root/var/lib/dpkg /var/lib/dpkg -- \
		tools/package/build-debs

wheel: root
	@rm -rf build/python
	@$(in_root) python3 -m pip wheel --quiet --no-cache-dir --no-index --no-build-isolation --wheel-dir build .

upstream: root
	@$(enter) --bind . /weft --chdir /weft --setenv AUTHOR "$(AUTHOR)" -- \
		sh -ec 'tools/upstream/linux; tools/upstream/rdma-core'

test-upstream: upstream
	@tests/upstream/fetch-sparse build/upstream/sparse
	@$(enter) --bind . /weft --chdir /weft -- sh -ec 'tests/upstream/linux; tests/upstream/rdma-core'

demo: all
	@build/bin/weft run --lab demo -- tools/demo

test: test-unit test-lab

test-unit: root build/sanitize/build.ninja
	@$(in_root) ninja -C build/sanitize
	@$(in_root) timeout 600 build/sanitize/tests/unit/unit-tests --gtest_brief=1 \
		--gtest_output=xml:build/unit-tests.xml

test-programs: all
	@qemu/guest/install-host-tools python3-pytest=/usr/lib/python3/dist-packages/pytest gdb=gdb \
		$(browser) $(mpi)
	@$(MAKE) -s build/bin/weft-rank
	@$(guest_make) test-programs

test-lab: test-programs
	@$(pytest) tests/lab -m 'not long' $(PYTEST_FLAGS)

test-long: simulate test-debug-kernel test-long-lab test-upstream fuzz

test-long-lab: test-programs deb upstream
	@qemu/guest/install-host-tools git=git $(kernel_tools)
	@$(pytest) tests/lab -m 'long and not debug_only' $(PYTEST_FLAGS)

test-debug-kernel: test-programs debug-kernel
	@WEFT_TEST_SLOWNESS=4 $(pytest) tests/lab --debug-kernel -m 'debug_kernel or debug_only' $(PYTEST_FLAGS)

SEED = 1
SEEDS = 100000
simulate: root build/release/build.ninja
	@$(in_root) ninja -C build/release simulation
	@$(in_root) build/release/tests/model/simulation $(SEED) $(SEEDS)

FUZZ_SECONDS = 900
fuzz: all
	@$(in_root) cmake -S . -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-g1 -O1' -DWEFT_SANITIZE=ON -DWEFT_FUZZ=ON
	@$(in_root) ninja -C build/fuzz
	@build/bin/weft run --lab fuzz spine-leaf:2,leaves=2,spines=1,links=1 --vm none -- sh -ec \
		'weft routes save build/fuzz/routes.jsonl; weft routes save --dump build/fuzz/routes.dump'
	@$(in_root) tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

# It is cached with the image.
debug-kernel: root
	@mkdir -p $(image)/debug
	@$(enter) --bind . /weft --bind $(image)/debug /debug -- /weft/qemu/guest/debug-kernel /debug

bench: all
	@qemu/guest/install-host-tools python3=/usr/bin/python3 $(browser) $(mpi)
	@$(MAKE) -s build/bin/weft-rank
	@$(in_root) ninja -C build/release firmware-bench echo-device
	@$(guest_make) test-programs
	@PYTHONPATH=tests/lab:libraries/python /usr/bin/python3 tests/bench/bench.py $(BENCH)

plots: all
	@mkdir -p build/plots
	@cd build/plots && for example in model adaptive-routing congestion allreduce ethernet; do \
		PATH="$$PWD/../bin:$$PATH" ../../examples/sim/$$example || exit; done
	@cp build/plots/*.png Documentation/plots/

# Debian has no linter for TypeScript, so these come from npm. The build itself needs none of them.
build/lint/installed: tools/dashboard/package-lock.json | root
	@qemu/guest/install-host-tools npm=npm
	@mkdir -p build/lint && cp tools/dashboard/package*.json build/lint/
	@npm ci --prefix build/lint --ignore-scripts --no-audit --no-fund --loglevel=error && touch $@

lint: all docs build/lint/installed
	@$(guest_make) sparse
	@$(in_root) tests/lint

format: build/lint/installed
	@$(in_root) tests/lint --format

docs: root
	@$(in_root) sphinx-build -q -W -b html Documentation build/html

clean:
	rm -rf build
