# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What weft adds to a guest, as an initramfs for each kernel: the modules, the provider, the
# collectives libraries, and overlay/.
# It is kept apart from the guests' disk so that an edit costs seconds. Runs in the build root.

top := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))/../..)
out := $(top)/build/guest
kernels := stable latest
# What stands for / in the kernels' paths.
kernel_root :=
rdma_core := /usr/src/rdma-core
release = $(notdir $(realpath $(kernel_root)/usr/lib/weft/kernels/$1))
initramfs = $(top)/build/share/weft/initramfs-$(call release,$1).cpio

contract := $(wildcard $(top)/include/weft/*.h $(top)/include/uapi/*/*.h)
driver_sources := $(shell find $(top)/driver -type f)
provider_sources := $(wildcard $(top)/provider/*.c)
provider_abi := $(shell sed -n 's/^\#define IBVERBS_PABI_VERSION //p' $(rdma_core)/build/include/config.h)
provider := $(out)/libweft-rdmav$(provider_abi).so
test_sources := $(wildcard $(top)/tests/selftests/*_test.c $(top)/tests/*/programs/*.c)
selftest_support := $(filter-out %_test.c,$(wildcard $(top)/tests/selftests/*.[ch]))

warnings := -Wall -Wextra -Werror -Wno-unused-parameter -Wno-sign-compare \
	-Wno-missing-field-initializers
provider_flags := -std=gnu11 -D_GNU_SOURCE -I$(top)/include -I$(top)/include/uapi -I$(out)/include \
	-isystem $(rdma_core)/build/include
selftest_flags := -std=gnu11 -D_GNU_SOURCE -I$(top)/tests/selftests -I$(top)/include -I$(top)/include/uapi \
	-I$(top)/tools/collectives/include -isystem /usr/src/linux-tools/tools/testing/selftests
kbuild = $(MAKE) -s -C $(kernel_root)/usr/lib/weft/kernels/$1/build M=$(out)/$2-$1 \
	WEFT_INCLUDE=$(top)/include CONFIG_INFINIBAND_WEFT=m

.DELETE_ON_ERROR:
.PHONY: all test-programs sparse

all: $(foreach kernel,$(kernels),$(call initramfs,$(kernel)))
test-programs: $(patsubst $(top)/%.c,$(top)/build/%,$(test_sources))

# Kbuild writes beside its sources, so each kernel gets a folder of links to them.
$(out)/driver-%/weft.ko: $(driver_sources) $(contract) $(wildcard $(kernel_root)/config)
	@echo "  building weft.ko for Linux $(call release,$*)"
	@mkdir -p $(@D) && cp -rsf $(top)/driver/. $(@D)
	+@$(call kbuild,$*,driver) modules && touch $@

$(out)/accelerator-%/weft_accel.ko: $(wildcard $(top)/accelerator/* $(kernel_root)/config) $(contract)
	@mkdir -p $(@D) && cp -rsf $(top)/accelerator/. $(@D)
	+@$(call kbuild,$*,accelerator) modules && touch $@

$(out)/include/kernel-abi/weft-abi.h: $(top)/include/uapi/rdma/weft-abi.h
	@mkdir -p $(@D)
	@python3 $(rdma_core)/buildlib/make_abi_structs.py $< $@

$(provider): $(provider_sources) $(wildcard $(top)/provider/*.h) $(contract) \
		$(out)/include/kernel-abi/weft-abi.h
	@echo "  building the provider"
	@$(CC) -O2 -g -fPIC -shared -fvisibility=hidden -fno-strict-aliasing $(warnings) \
		-Wmissing-prototypes -Wshadow $(provider_flags) -o $@ $(provider_sources) \
		-Wl,--no-undefined -libverbs

define initramfs_rule
$(call initramfs,$1): $(out)/driver-$1/weft.ko $(out)/accelerator-$1/weft_accel.ko $(provider) \
		$(top)/qemu/guest/pack-initramfs \
		$(wildcard $(top)/build/lib/libweft-*.so) $(top)/qemu/guest/init $(shell find $(top)/qemu/guest/overlay)
	@$(top)/qemu/guest/pack-initramfs $(call release,$1) "$$(filter %.ko,$$^)" $(provider) $$@ $(kernel_root)
endef
$(foreach kernel,$(kernels),$(eval $(call initramfs_rule,$(kernel))))

$(top)/build/tests/%: $(top)/tests/%.c $(selftest_support)
	@mkdir -p $(@D)
	@$(CC) -O2 -g $(warnings) $(selftest_flags) -o $@ $(filter %.c,$^) -libverbs -pthread \
		-L$(top)/build/lib -Wl,--as-needed -lweft-collectives

sparse := cgcc -no-compile -Wsparse-error -I$(top)/tests/sparse -I$(out)/sparse

# rdma-core has a <stdatomic.h> that sparse can read. Debian's sparse is too old for the newest
# kernel's headers, whose build would skip it and succeed, so the driver is checked against stable's.
sparse: all
	+$(call kbuild,stable,driver) C=2 W=1 KCFLAGS=-Werror CF=-Wsparse-error modules
	+$(call kbuild,stable,accelerator) C=2 W=1 KCFLAGS=-Werror CF=-Wsparse-error modules
	mkdir -p $(out)/sparse && ln -sf $(rdma_core)/buildlib/sparse-include/stdatomic.h $(out)/sparse/
	for source in $(provider_sources); do $(sparse) $(provider_flags) $$source || exit; done
	for source in $(test_sources) $(filter %.c,$(selftest_support)); do \
		$(sparse) -Wno-decl $(selftest_flags) $$source || exit; done
