# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The tutorial's commands, as they stand in the manual, and the output that it shows for them."""

import os
import re
import subprocess
import textwrap

from labs import TOP, WEFT

MARK = "@@ status"


def steps():
    """Each command, and the lines that the manual shows after it."""
    text = (TOP / "Documentation/start/tutorial.rst").read_text()
    blocks = re.findall(r"code-block:: console\n\n((?: {4}.*\n|\n)+)", text)
    session = "".join(map(textwrap.dedent, blocks))
    found = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", session)
    return [(command, shown.strip().splitlines()) for command, shown in found]


def pattern_of(lines):
    """Lines may be left out, "..." is any text, and spacing does not matter."""
    patterns = [r"\s+".join(map(re.escape, line.split())) for line in lines]
    return r"(?s:.*?)".join(each.replace(r"\.\.\.", ".*") for each in patterns)


def test_every_command_does_as_the_manual_says(own_lab, tmp_path):
    (tmp_path / "examples").symlink_to(TOP / "examples")
    script = "".join(f'{command}\necho "{MARK} $?"\n' for command, _ in steps())
    environment = {
        **os.environ, "PATH": f"{WEFT.parent}:{os.environ['PATH']}", "WEFT_LAB": own_lab.name,
    }
    with (tmp_path / "transcript").open("w") as transcript:
        subprocess.run(
            ["bash", "-c", script], cwd=tmp_path, env=environment, timeout=900,
            stdin=subprocess.DEVNULL, stdout=transcript, stderr=transcript,
        )
    results = re.findall(rf"(?s)(.*?){MARK} (\d+)\n", (tmp_path / "transcript").read_text())
    assert len(results) == len(steps()) > 40
    wrong = []
    for (command, shown), (output, status) in zip(steps(), results):
        expected = re.search(r"# exits with (\d+)", command)
        if status != (expected[1] if expected else "0") or not re.search(pattern_of(shown), output):
            wrong.append(f"$ {command}\n{output}(status {status})")
    assert not wrong, "\n".join(wrong)
