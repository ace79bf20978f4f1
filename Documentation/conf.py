# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Sphinx's settings."""

import re
from pathlib import Path
from typing import Any

project = "weft"
highlight_language = "none"
html_show_copyright = False

man_make_section_directory = True
man_pages = [
    (f"reference/{page}", name, summary, "", section)
    for page, name, summary, section in [
        ("commands", "weft", "an InfiniBand cluster in software", 1),
        ("topologies", "weft-topologies", "the fabrics that weft builds, and their files", 7),
        ("faults", "weft-faults", "what weft can break, and what programs then see", 7),
    ]
]


def lab_options() -> str:
    """A definition list of the options that lab/config/options.hpp declares."""
    table = (Path(__file__).parents[1] / "lab/config/options.hpp").read_text()
    text = ""
    for name, form, row in re.findall(r"(?s)\n    Option (\w+)\{\s*(\w+),(.*?)\};", table):
        kind, summary = re.findall(r'"(.*?)"', re.sub(r'"\s+"', "", row))[:2]
        flag = f"--{name.replace('_', '-')} {kind}".strip()
        text += f"``{flag}``\n    {summary}.{' Repeatable.' * (form == 'list')}\n\n"
    return text


def counter_names() -> str:
    """A paragraph of the pairs that fabric/telemetry/counter_names.hpp declares."""
    table = (Path(__file__).parents[1] / "fabric/telemetry/counter_names.hpp").read_text()
    rows = re.findall(r'\{"(\w+)", &Counters::\w+,\s+"(\w+)"(, PortCounter::nano)?', table)
    return ", ".join(f"``{key}{'_ns' * bool(ns)}`` ({name})" for name, key, ns in rows) + ".\n"


def setup(app: Any) -> None:
    def fill_in(_app: Any, _page: str, source: list[str]) -> None:
        source[0] = source[0].replace(".. the options of a lab\n", lab_options())
        source[0] = source[0].replace(".. the names of the counters\n", counter_names())

    app.connect("source-read", fill_in)
