# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=sh
# Helpers for both patch series. A series is a git branch in a copy of Debian's source, in a
# repository that tracks only the files that the series touches.

top=$PWD
out=$top/build/upstream
author=${AUTHOR:-The weft developers <weft@weft.example>}
export GIT_AUTHOR_NAME="${author% <*}" GIT_AUTHOR_EMAIL="${author##*<}"
export GIT_COMMITTER_NAME="$GIT_AUTHOR_NAME" GIT_COMMITTER_EMAIL="$GIT_AUTHOR_EMAIL"

# begin FILE...: starts a series in the current folder. FILEs are the existing files it changes.
begin() {
	rm -rf .git
	git init -q -b series
	git add -f "$@"
	git commit -q -m "Debian's source"
	git tag unpatched
	trap 'git add -u; git reset -q --hard unpatched' EXIT
}

# put FOLDER FILE...: copies weft's FILEs into FOLDER, and adds them to git.
put() {
	folder=$1
	shift
	mkdir -p "$folder"
	for file; do
		install -m 644 "$file" "$folder/"
		git add -f "$folder/${file##*/}"
	done
}

# before FILE PATTERN TEXT: inserts lines before the first that matches.
before() {
	TEXT=$3 awk -v pattern="$2" '!done && $0 ~ pattern { print ENVIRON["TEXT"]; done = 1 } { print }
		END { exit !done }' "$1" >"$1.new" || {
		echo "weft: $1 has no line like $2 any more" >&2
		exit 1
	}
	cat "$1.new" >"$1"
	rm "$1.new"
}

# commit: commits all changes, with the message from standard input.
commit() {
	git commit -q -a -F -
}

# finish NAME SUBJECT-PREFIX
finish() {
	rm -rf "${out:?}/$1"
	git format-patch -q --zero-commit --no-signature --subject-prefix="$2" -o "$out/$1" unpatched
	(cd "$top" && ls "build/upstream/$1"/*)
}
