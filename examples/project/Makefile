# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A small verbs project whose tests run on weft, here and in .github/workflows/test.yml.

.PHONY: test pytest
test:
	weft run --share . --timeout 10m --fail-on-warning --capture node1:1 --keep failure -- ./check

# It needs weft's Python package.
pytest:
	python3 -m pytest --weft-keep failure
