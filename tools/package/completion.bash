# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Subcommands and options come from the command itself, and anything else is a file.
_weft() {
	mapfile -t COMPREPLY < <("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _weft weft
