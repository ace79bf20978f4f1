# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A small verbs project whose test runs on weft, here and in .github/workflows/test.yml.

.PHONY: test
test:
	weft run --share . --timeout 10m --fail-on-warning --capture node1:1 --keep failure -- ./check
