#!/bin/sh
# `go test -exec` starts this in a package's folder, with the test binary and its flags. It runs the binary
# once for each test file, so that each has a coverage profile and a log of opened files of its own.
# The plan has a line for each test file: a number, and a pattern that matches the file's tests.
folder=$(pwd -P)
plan="$MARS_RECORD_TRACES/../go-plans${folder#"$MARS_RECORD_ROOT"}/.plan"
[ -f "$plan" ] || exec "$@"
case "$*" in *" -test.bench="*) exec "$@" ;; esac

status=0
while read -r number pattern <&3; do
  out="$MARS_RECORD_TRACES/$number"
  mkdir -p "$out.counters"
  "$@" -test.run="$pattern" -test.coverprofile="$out.all" -test.gocoverdir="$out.counters" -test.testlogfile="$out.log" 3<&- || status=$?
  if [ -f "$out.all" ]; then
    grep -v ' 0$' "$out.all" >"$out.cover"
  fi
  rm -rf "$out.all" "$out.counters"
done 3<"$plan"
exit "$status"
