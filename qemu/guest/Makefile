# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What weft adds to a guest, as an initramfs for one kernel: the modules, the provider, the
# collectives libraries, and overlay/. It is kept apart from the guests' disk so that an edit costs
# seconds. Runs in the build root, and "outfit" sets the variables.

top := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))/../..)
out := $(top)/build/guest
libraries := $(top)/build/lib/weft
kernel := stable
# The prefix of the kernel's paths; empty for the image's own kernels.
kernel_root :=
# The folder in which "adopt-kernel" built the modules; empty if this Makefile builds them.
prebuilt :=
modules := $(if $(prebuilt),$(wildcard $(prebuilt)/*/*.ko), \
	$(out)/driver-$(kernel)/weft.ko $(out)/accelerator-$(kernel)/weft_accel.ko)
debians_rdma_core := /usr/src/rdma-core
rdma_core := $(debians_rdma_core)
# The output folder for everything that depends on the choice of rdma-core.
user_out := $(out)/debian

kernel_folder := $(realpath $(kernel_root)/usr/lib/weft/kernels/$(kernel))
release := $(notdir $(kernel_folder))
initramfs := $(user_out)/$(kernel).cpio

contract := $(wildcard $(top)/include/weft/*.h $(top)/include/uapi/*/*.h)
driver_sources := $(shell find $(top)/driver -type f)
provider_sources := $(wildcard $(top)/provider/*.c)
provider_abi := $(shell sed -n 's/^\#define IBVERBS_PABI_VERSION //p' $(rdma_core)/build/include/config.h)
provider := $(user_out)/libweft-rdmav$(provider_abi).so
test_sources := $(wildcard $(top)/tests/selftests/*_test.c $(top)/tests/*/programs/*.c)
selftest_support := $(filter-out %_test.c,$(wildcard $(top)/tests/selftests/*.[ch]))

warnings := -Wall -Wextra -Werror -Wno-unused-parameter -Wno-sign-compare \
	-Wno-missing-field-initializers
provider_flags := -std=gnu11 -D_GNU_SOURCE -I$(top)/include -I$(top)/include/uapi -I$(out)/include \
	-isystem $(rdma_core)/build/include
selftest_flags := -std=gnu11 -D_GNU_SOURCE -I$(top)/tests/selftests -I$(top)/include -I$(top)/include/uapi \
	-I$(top)/libraries/collectives/include -isystem /usr/src/linux-tools/tools/testing/selftests
kbuild = $(MAKE) -s -C $(kernel_folder)/build M=$(out)/$1-$(kernel) \
	WEFT_INCLUDE=$(top)/include CONFIG_INFINIBAND_WEFT=m

.DELETE_ON_ERROR:
.PHONY: all provider test-programs sparse

all: $(initramfs)

provider: $(provider)
test-programs: $(patsubst $(top)/%.c,$(top)/build/%,$(test_sources))

# Kbuild writes beside its sources, so each kernel gets a folder of links to them.
$(out)/driver-%/weft.ko: $(driver_sources) $(contract) $(wildcard $(kernel_root)/config)
	@echo "  building weft.ko for Linux $(release)"
	@mkdir -p $(@D) && cp -rsf $(top)/driver/. $(@D)
	+@$(call kbuild,driver) modules && touch $@

$(out)/accelerator-%/weft_accel.ko: $(wildcard $(top)/accelerator/* $(kernel_root)/config) $(contract)
	@mkdir -p $(@D) && cp -rsf $(top)/accelerator/. $(@D)
	+@$(call kbuild,accelerator) modules && touch $@

$(out)/include/kernel-abi/weft-abi.h: $(top)/include/uapi/rdma/weft-abi.h
	@mkdir -p $(@D)
	@python3 $(debians_rdma_core)/buildlib/make_abi_structs.py $< $@

$(provider): $(provider_sources) $(wildcard $(top)/provider/*.h $(top)/provider/compat/*) $(contract) \
		$(out)/include/kernel-abi/weft-abi.h $(rdma_core)/build/include/config.h
	@echo "  building the provider"
	@mkdir -p $(@D)
	@$(CC) -O2 -g -fPIC -shared -fvisibility=hidden -fno-strict-aliasing $(warnings) \
		-Wmissing-prototypes -Wshadow $(provider_flags) -o $@ $(provider_sources) \
		-include $(top)/provider/compat/compat.h $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-Wl,--no-undefined -L$(rdma_core)/build/lib -libverbs

$(initramfs): $(modules) $(provider) $(kernel_folder)/vmlinuz $(kernel_folder)/modules.order \
		$(wildcard $(libraries)/*.so) $(shell find $(top)/qemu/guest)
	@$(top)/qemu/guest/pack-initramfs $(release) "$(modules)" $(provider) $(libraries) $@ $(kernel_root)

$(top)/build/tests/%: $(top)/tests/%.c $(selftest_support)
	@mkdir -p $(@D)
	@$(CC) -O2 -g $(warnings) $(selftest_flags) -o $@ $(filter %.c,$^) -libverbs -pthread \
		-L$(libraries) -Wl,--as-needed -lweft-collectives

sparse := cgcc -no-compile -Wsparse-error -I$(top)/tests/sparse -I$(out)/sparse

# rdma-core has a <stdatomic.h> that sparse can read. Debian's sparse is too old for the newest
# kernel's headers, whose build would skip it and succeed, so the driver is checked against stable's.
sparse: $(modules) $(provider)
	+$(call kbuild,driver) C=2 W=1 KCFLAGS=-Werror CF=-Wsparse-error modules
	+$(call kbuild,accelerator) C=2 W=1 KCFLAGS=-Werror CF=-Wsparse-error modules
	mkdir -p $(out)/sparse && ln -sf $(rdma_core)/buildlib/sparse-include/stdatomic.h $(out)/sparse/
	for source in $(provider_sources); do $(sparse) $(provider_flags) $$source || exit; done
	for source in $(test_sources) $(filter %.c,$(selftest_support)); do \
		$(sparse) -Wno-decl $(selftest_flags) $$source || exit; done
