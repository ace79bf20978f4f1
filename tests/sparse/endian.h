/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For sparse only: the C library's conversions, with the types that let it check byte order. */
#ifndef WEFT_SPARSE_ENDIAN_H
#define WEFT_SPARSE_ENDIAN_H

#include_next <endian.h>
#include <linux/types.h>

#undef htole16
#undef htole32
#undef htole64
#undef le16toh
#undef le32toh
#undef le64toh
#undef htobe16
#undef htobe32
#undef htobe64
#undef be16toh
#undef be32toh
#undef be64toh

__le16 htole16(__u16 value);
__le32 htole32(__u32 value);
__le64 htole64(__u64 value);
__u16 le16toh(__le16 value);
__u32 le32toh(__le32 value);
__u64 le64toh(__le64 value);
__be16 htobe16(__u16 value);
__be32 htobe32(__u32 value);
__be64 htobe64(__u64 value);
__u16 be16toh(__be16 value);
__u32 be32toh(__be32 value);
__u64 be64toh(__be64 value);

#endif
