# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Sphinx's settings."""

project = "weft"
highlight_language = "none"
html_show_copyright = False
