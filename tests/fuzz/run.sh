#!/usr/bin/env bash
# Usage: run.sh LAKESWEEP FUZZER_FOLDER SECONDS. Seeds each fuzzer from a table that lakesweep
# makes, and runs it. An input that fails is left in the fuzzer folder.
set -euo pipefail
lakesweep=$1 fuzzers=$2 seconds=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export TMPDIR=$scratch
mkdir "$scratch"/{statement,log,vector,footer,avro,snappy}

cat >"$scratch/script.sql" <<SQL
CREATE TABLE t (id BIGINT NOT NULL, at TIMESTAMP, note STRING, parts ARRAY<STRUCT<a: INT, b: DECIMAL(9, 2)>>, day DATE) PARTITIONED BY (day) LOCATION '$scratch/t' TBLPROPERTIES ('delta.enableDeletionVectors' = true, 'delta.columnMapping.mode' = 'id');
INSERT INTO t SELECT id, now() - INTERVAL 2 DAYS, 'n\\u00e9' || id % 3, array(named_struct('a', 1, 'b', 2.5)), DATE '2030-01-01' FROM range(40);
DELETE FROM t AS x WHERE id IN (1, 2) OR NOT (note LIKE 'n%' AND id NOT BETWEEN 20 AND 30L) /* some */;
WITH c AS (SELECT CAST(id AS INT) i, parts[0].a FROM t VERSION AS OF 1) SELECT count(*) FROM c JOIN t ON i = id;
ALTER TABLE t DELETE ROWS 30 DAYS AFTER at;
VACUUM t LITE RETAIN 200 HOURS DRY RUN;
DESCRIBE HISTORY t LIMIT 1;
CREATE TABLE i USING ICEBERG PARTITIONED BY (id) LOCATION '$scratch/i' AS SELECT id, note FROM t LIMIT 2;
SQL
"$lakesweep" --home "$scratch/home" sql -f "$scratch/script.sql" >/dev/null 2>&1
split --lines=1 "$scratch/script.sql" "$scratch/statement/seed-"
cat "$scratch"/t/_delta_log/*.json >"$scratch/log/seed"
cp "$scratch"/i/metadata/*.avro "$scratch/avro"
# Uncompressed, so that mutations reach the decoder: [1, 2] as an array of longs or nulls.
printf 'Obj\1\2\26avro.schema\120%s\0%s\2\14\4\2\2\2\4\0%s' '{"type":"array","items":["null","long"]}' \
  0123456789abcdef 0123456789abcdef >"$scratch/avro/plain"
cp "$scratch"/t/*.bin "$scratch/vector"
cp "$scratch"/t/*.parquet "$scratch/footer"

printf '%s\n' statement log vector footer avro snappy | xargs -P "$(nproc)" -I NAME \
  env "$fuzzers/NAME_fuzzer" "$scratch/NAME" -max_total_time="$seconds" -timeout=20 -verbosity=0 -print_funcs=0 \
  -print_final_stats=1 -rss_limit_mb=6000 -artifact_prefix="$fuzzers/NAME-"
