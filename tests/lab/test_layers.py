# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The build refuses an include that points the wrong way."""

import json
import shlex
import subprocess

import pytest

from labs import TOP, in_root


def includes(layer, header):
    """Whether the preprocessor finds it, with the flags that the build gives that layer."""
    commands = json.loads((TOP / "build/release/compile_commands.json").read_text())
    command = next(each["command"] for each in commands if f"/{layer}.dir/" in each["file"])
    flags = [word for word in shlex.split(command) if word.startswith("-I")]
    test = in_root("c++", *flags, "-E", "-x", "c++", "-", folder=TOP)
    source = f'#if !__has_include("{header}")\n#error missing\n#endif\n'
    return subprocess.run(test, input=source, text=True, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "layer, allowed, refused",
    [
        ("base", "base/text.hpp", "wire/types.hpp"),
        ("hca", "link/port.hpp", "topology/topology.hpp"),
        ("network", "hca/adapter.hpp", "device/session.hpp"),
        ("device", "hca/adapter.hpp", "api/lab.hpp"),
        ("supervisor", "api/lab.hpp", "cli/command.hpp"),
        ("cli", "api/lab.hpp", "hca/adapter.hpp"),
        ("cli", "config/plan.hpp", "supervisor/supervisor.hpp"),
    ],
)
def test_a_layer_sees_only_those_that_it_names(layer, allowed, refused):
    assert includes(layer, allowed) and not includes(layer, refused)
