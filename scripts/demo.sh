#!/usr/bin/env bash
# Shows the main job on a scratch table: set a policy, preview it, run it.
set -euo pipefail
binary=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export LAKESWEEP_HOME=$scratch/home

lakesweep() {
  printf '\n$ lakesweep'
  for word in "$@"; do
    if [[ $word == *' '* ]]; then printf ' "%s"' "$word"; else printf ' %s' "$word"; fi
  done
  printf '\n'
  "$binary" "$@"
}

show_size() {
  lakesweep sql "SELECT count(*) AS rows, min(created_at) AS oldest FROM 'events'"
  printf '%s: %s bytes in storage\n' "$1" "$(du --bytes --summarize events | cut -f1)"
}

lakesweep demo events
show_size Before
lakesweep sql "ALTER TABLE 'events' DELETE ROWS 30 DAYS AFTER created_at"
lakesweep run events --dry-run
lakesweep run events
show_size After
