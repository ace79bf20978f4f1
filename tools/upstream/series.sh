# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=sh
# What both series are made with. A series is a branch in a copy of Debian's source, whose repository
# tracks only the files that it touches.

top=$PWD
out=$top/build/upstream
author=${AUTHOR:-The weft developers <weft@weft.example>}
export GIT_AUTHOR_NAME="${author% <*}" GIT_AUTHOR_EMAIL="${author##*<}"
export GIT_COMMITTER_NAME="$GIT_AUTHOR_NAME" GIT_COMMITTER_EMAIL="$GIT_AUTHOR_EMAIL"

# begin FILE...: in the source's folder, with those of its files that the series changes.
begin() {
	rm -rf .git
	git init -q -b series
	git add -f "$@"
	git commit -q -m "Debian's source"
	git tag unpatched
	trap 'git add -u; git reset -q --hard unpatched' EXIT
}

# put FOLDER FILE...: copies files of weft's there, and adds them.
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

# commit: with the message on standard input.
commit() {
	git commit -q -a -F -
}

# finish NAME SUBJECT-PREFIX
finish() {
	rm -rf "${out:?}/$1"
	git format-patch -q --zero-commit --no-signature --subject-prefix="$2" -o "$out/$1" unpatched
	(cd "$top" && ls "build/upstream/$1"/*)
}
