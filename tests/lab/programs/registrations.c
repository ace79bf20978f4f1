// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Prints which of many registrations of a MAD agent the first umad device accepts. */
#include <err.h>
#include <fcntl.h>
#include <rdma/ib_user_mad.h>
#include <stdio.h>
#include <sys/ioctl.h>

static const __u8 classes[] = { 0, 0x01, 0x03, 0x04, 0x06, 0x09, 0x10, 0x12,
				0x21, 0x30, 0x4f, 0x50, 0x80, 0x81, 0xff };
static const __u8 versions[] = { 1, 0x82, 0x83 };
static const __u32 ouis[] = { 0, 0x061234, 0x1000000 };

static void try(int device, struct ib_user_mad_reg_req2 request)
{
	printf("QP %u, class %#x, version %#x, OUI %#x, RMPP %u, flags %u: ", request.qpn,
	       request.mgmt_class, request.mgmt_class_version, request.oui, request.rmpp_version,
	       request.flags);
	if (ioctl(device, IB_USER_MAD_REGISTER_AGENT2, &request)) {
		printf("refused: %m\n");
		return;
	}
	puts("accepted");
	if (ioctl(device, IB_USER_MAD_UNREGISTER_AGENT, &request.id))
		err(1, "unregistering");
}

static void try_qps_and_options(int device, struct ib_user_mad_reg_req2 request)
{
	for (request.qpn = 0; request.qpn <= 2; request.qpn++)
		for (request.rmpp_version = 0; request.rmpp_version <= 2; request.rmpp_version++)
			for (request.flags = 0; request.flags <= 2; request.flags++)
				try(device, request);
}

int main(void)
{
	int device = open("/dev/infiniband/umad0", O_RDWR);
	struct ib_user_mad_reg_req2 request = {};
	size_t class, version, oui;

	if (device < 0)
		err(1, "umad0");
	for (class = 0; class < sizeof(classes); class++) {
		request.mgmt_class = classes[class];
		for (version = 0; version < sizeof(versions); version++) {
			request.mgmt_class_version = versions[version];
			for (oui = 0; oui < 3; oui++) {
				request.oui = ouis[oui];
				try_qps_and_options(device, request);
			}
		}
	}
	return 0;
}
