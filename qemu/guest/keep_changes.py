# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Reduces a tree to what has changed in it, in the form of a layer of overlayfs.

usage: keep_changes.py note|prune TREE NOTES
"""

import os
import pickle
import stat
import sys
from pathlib import Path


def survey(tree: str) -> dict[str, tuple[bool, int, int]]:
    """For each path: whether it is a folder, its inode, and when that last changed."""
    found = {}
    for folder, folders, files in os.walk(tree):
        for name in folders + files:
            path = os.path.join(folder, name)
            status = os.lstat(path)
            found[path] = (stat.S_ISDIR(status.st_mode), status.st_ino, status.st_ctime_ns)
    return found


def prune(tree: str, before: dict[str, tuple[bool, int, int]]) -> None:
    after = survey(tree)
    folders = {tree} | {path for path, (is_folder, _, _) in after.items() if is_folder}
    for path in before.keys() - after.keys():
        if os.path.dirname(path) in folders:
            os.mknod(path, stat.S_IFCHR, os.makedev(0, 0))  # a whiteout
    for path in sorted(after, reverse=True):  # a folder comes after all that is in it
        if after[path] != before.get(path):
            continue
        if path not in folders:
            os.unlink(path)
        elif not os.listdir(path):
            os.rmdir(path)


if __name__ == "__main__":
    action, top, notes = sys.argv[1:]
    if action == "note":
        Path(notes).write_bytes(pickle.dumps(survey(top)))
    else:
        prune(top, pickle.loads(Path(notes).read_bytes()))
