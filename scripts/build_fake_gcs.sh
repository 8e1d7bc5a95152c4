#!/usr/bin/env bash
# Usage: build_fake_gcs.sh ENVIRONMENT. Builds fake-gcs-server into it, with the Go that it has.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset GOROOT
export GOBIN=$1/bin GOPATH=$scratch/path GOCACHE=$scratch/cache CGO_ENABLED=0
# Unoptimised, since building it takes longer than all that it then has to do.
"$1/bin/go" install -modcacherw -gcflags=all='-N -l -dwarf=false' -ldflags=-s \
  github.com/fsouza/fake-gcs-server@v1.56.1
