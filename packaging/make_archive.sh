#!/usr/bin/env bash
# Usage: make_archive.sh BUILD ENV OUTPUT. Packs the command with the libraries that it loads.
set -euo pipefail
build=$1 env=$2 output=$3
name=$(basename "$output" .tar.gz)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/$name

install -D packaging/launcher.sh "$root/bin/lakesweep"
install -D -s "$build/lakesweep" "$root/libexec/lakesweep"
install -D -m 644 "$env/ssl/cacert.pem" "$root/share/cacert.pem"
cp -r README.md docs "$root"
# Enough to read a pipeline file with the machine's own Python.
mkdir "$root/libexec/modules" "$root/lib"
tar -C python --exclude __pycache__ -c lakesweep | tar -C "$root/libexec/modules" -x

# conda-forge's libraries already look for each other in their own folder.
cp "$env/lib/libduckdb.so" "$root/lib"
ldd "$build/lakesweep" "$env/lib/libduckdb.so" | grep -oP " => \K\Q$env\E/.*(?= \(0x)" |
  while read -r library; do cp -Lu "$library" "$root/lib"; done
patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$root/libexec/lakesweep"

mkdir -p "$(dirname "$output")"
tar -C "$scratch" -czf "$output" "$name"
