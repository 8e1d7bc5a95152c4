#!/usr/bin/env bash
# Usage: make_env.sh FOLDER [FILE]. Creates a conda environment with whichever installer
# is on PATH. Where there is none, py-rattler installs micromamba into a scratch folder.
set -euo pipefail
prefix=$1
file=${2:-environment.yml}
rm -rf "$prefix"

if command -v micromamba >/dev/null; then
  exec micromamba create --yes --quiet --prefix "$prefix" --file "$file"
fi
for installer in mamba conda; do
  if command -v "$installer" >/dev/null; then
    exec "$installer" env create --yes --quiet --prefix "$prefix" --file "$file"
  fi
done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python=${PYTHON:-python3}
"$python" -c 'import rattler' 2>/dev/null ||
  "$python" -m pip install --quiet --target "$scratch/python" 'py-rattler>=0.15,<1'
PYTHONPATH="$scratch/python:${PYTHONPATH:-}" "$python" - "$scratch/env" <<'PYTHON'
import asyncio, os, sys
import rattler

async def main():
    records = await rattler.solve(
        ["conda-forge"], ["micromamba>=2,<3"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=sys.argv[1], show_progress=False)

asyncio.run(main())
os._exit(0)  # rattler's threads can crash the interpreter's own shutdown.
PYTHON
"$scratch/env/bin/micromamba" create --yes --quiet --prefix "$prefix" --file "$file"
