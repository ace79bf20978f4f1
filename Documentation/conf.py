# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Sphinx's settings."""

project = "weft"
highlight_language = "none"
html_show_copyright = False

man_make_section_directory = True
man_pages = [
    ("commands", "weft", "an InfiniBand cluster in software", "", 1),
    ("topologies", "weft-topologies", "the fabrics that weft builds, and their files", "", 7),
    ("faults", "weft-faults", "what weft can break, and what programs then see", "", 7),
]
