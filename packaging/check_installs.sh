#!/usr/bin/env bash
# Builds the packages from a clone of HEAD, installs each in a fresh place, takes the clone away,
# and runs the main job with each.
set -euo pipefail
scratch=$(mktemp -d)
trap 'if (($?)); then echo "What failed is left in $scratch." >&2; else rm -rf "$scratch"; fi' EXIT
git clone --quiet . "$scratch/clone"
cd "$scratch"

for source in folder git wheel; do "${PYTHON:-python3}" -m venv "pip-$source"; done
pip-folder/bin/pip install --quiet ./clone
pip-git/bin/pip install --quiet "git+file://$scratch/clone"
make -C clone package
pip-wheel/bin/pip install --quiet clone/dist/lakesweep-*.whl
# The machine's own comes first, since it knows the machine's certificates.
micromamba=$(command -v micromamba || echo "$scratch/clone/.env/packaging/bin/micromamba")
"$micromamba" create --yes --quiet --prefix ./conda --override-channels -c "$scratch/clone/dist" -c conda-forge lakesweep
mkdir archive
tar -C archive --strip-components 1 -xzf clone/dist/lakesweep-*.tar.gz
du -sm clone/dist/lakesweep-* clone/.env archive
mv clone moved-away

for install in conda archive pip-wheel pip-folder pip-git; do
  mkdir "job-$install"
  cat >"job-$install/pipeline.py" <<'PYTHON'
from pyspark import pipelines as dp

@dp.table(auto_ttl={"timestamp_column": "created_at", "expire_in_days": 7})
def purchases():
    return spark.readStream.load("events").where("kind = 'purchase'")
PYTHON
  env -i -C "job-$install" PATH="$scratch/$install/bin:/usr/bin:/bin" LAKESWEEP_HOME=home bash -ex <<'JOB'
lakesweep demo events
lakesweep sql "ALTER TABLE 'events' SET TBLPROPERTIES ('lakesweep.timeZone' = 'Europe/Paris');
  ALTER TABLE 'events' DELETE ROWS 30 DAYS AFTER created_at"
lakesweep verify events || test $? = 6
lakesweep run events
lakesweep sql --json "SELECT count(*) BETWEEN 399000 AND 400000 AS ok FROM 'events'" | grep true
lakesweep verify events
lakesweep pipeline run pipeline.py
JOB
  if [[ $install != archive ]]; then
    env -i -C "job-$install" "$scratch/$install/bin/python" -c '
import lakesweep
assert lakesweep.run("purchases", home="home")["rows"][0].as_py() > 0'
  fi
  echo "The $install install works."
done
