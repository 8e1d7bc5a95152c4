"""Times a full VACUUM of many small objects on MinIO, behind a proxy that adds latency."""

import io
import json
import os
import random
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import Schema

from bench import servers
from bench.contenders import PEERS, lakesweep_command
from bench.measure import Usage, measure
from bench.proxy import Proxy
from bench.report import Result, markdown_table
from bench.workloads import SEED

NAME = "vacuum-s3"
CONTENDERS = ["lakesweep", "deltalake"]
DELAY_SECONDS = 0.020

BUCKET = "bench"
TABLE = "events"
URI = f"s3://{BUCKET}/{TABLE}"

# The objects of each partition.
LIVE, REMOVED, ORPHANED = 5, 4, 1
PER_PARTITION = LIVE + REMOVED + ORPHANED


@dataclass(frozen=True)
class Run:
    usage: Usage
    requests: int
    data_keys: set[str]


def build(client: Any, bucket: str, partitions: int) -> set[str]:
    """Makes a table in which all happened 10 days ago. Returns the keys of its live files."""
    then = datetime.now(UTC) - timedelta(days=10)
    millis = int(then.timestamp() * 1000)
    content = io.BytesIO()
    pq.write_table(pa.table({"id": [1]}), content, store_schema=False)
    names = random.Random(SEED)

    def files(count: int) -> list[dict[str, Any]]:
        return [
            {
                "path": f"shard={shard:05}/part-{uuid.UUID(int=names.getrandbits(128))}.parquet",
                "partitionValues": {"shard": f"{shard:05}"},
                "size": len(content.getvalue()),
                "dataChange": True,
            }
            for shard in range(partitions)
            for _ in range(count)
        ]

    live, removed, orphaned = files(LIVE), files(REMOVED), files(ORPHANED)
    info = {"commitInfo": {"timestamp": millis, "operation": "WRITE", "operationParameters": {}}}
    adds = [{"add": file | {"modificationTime": millis}} for file in live + removed]
    removes = [{"remove": file | {"deletionTimestamp": millis}} for file in removed]
    commits = [[info, *_definition(), *adds], [info, *removes]]

    objects = {file["path"]: content.getvalue() for file in live + removed + orphaned}
    for version, actions in enumerate(commits):
        objects[f"_delta_log/{version:020}.json"] = "\n".join(map(json.dumps, actions)).encode()
    servers.put_many(client, bucket, {f"{TABLE}/{key}": objects[key] for key in objects}, then)
    return {f"{TABLE}/{file['path']}" for file in live}


def _definition() -> list[dict[str, Any]]:
    schema = pa.schema({"id": pa.int64(), "shard": pa.string()})
    metadata = {
        "id": str(uuid.UUID(int=SEED)),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": Schema.from_arrow(schema).to_json(),
        "partitionColumns": ["shard"],
        "configuration": {},
    }
    return [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": metadata}]


def data_keys(client: Any, bucket: str) -> set[str]:
    return servers.s3_keys(client, bucket, f"{TABLE}/shard=")


def _run(contender: str, original: Path) -> Run:
    with tempfile.TemporaryDirectory(dir=original.parent) as folder:
        data = Path(folder) / "data"
        subprocess.run(["cp", "-a", original, data], check=True)
        if contender == "lakesweep":
            command = [*lakesweep_command(Path(folder) / "home"), "sql", f"VACUUM '{URI}' FULL"]
        else:
            command = [sys.executable, str(PEERS / "deltalake_vacuum.py"), URI]
        with servers.minio(data) as port, Proxy(port, DELAY_SECONDS) as proxy:
            env = servers.without_cloud_settings(os.environ) | servers.s3_options(proxy.port)
            usage = measure(command, env)
            return Run(usage, len(proxy.requests), data_keys(servers.s3_client(port), BUCKET))


def compare(contenders: list[str], scratch: Path, *, partitions: int, repeat: int) -> str:
    original = scratch / "original"
    objects = partitions * PER_PARTITION
    with servers.minio(original) as port:
        client = servers.s3_client(port)
        client.create_bucket(Bucket=BUCKET)
        live = build(client, BUCKET, partitions)
        if (stored := len(data_keys(client, BUCKET))) != objects:
            sys.exit(f"error: MinIO holds {stored} objects, not {objects}")

    results = [Result(name, name != "lakesweep", []) for name in contenders]
    requests: dict[str, list[int]] = {name: [] for name in contenders}
    for _ in range(repeat):
        for result in results:
            name = result.contender
            run = _run(name, original)
            if run.data_keys != live:
                lost, left = len(live - run.data_keys), len(run.data_keys - live)
                sys.exit(f"error: {name} deleted {lost} live files and left {left} others")
            result.runs.append(run.usage)
            requests[name].append(run.requests)
            print(f"{NAME}: {name} {run.usage.wall_seconds:.2f} s", file=sys.stderr)

    counts = ", ".join(f"{name} {median(each):,.0f}" for name, each in requests.items())
    return (
        f"### {NAME}\n\n"
        f"{objects:,} objects in {partitions:,} partitions, with {DELAY_SECONDS * 1000:.0f} ms "
        f"added to each request. Every run left exactly the {len(live):,} live files.\n\n"
        f"{markdown_table(results)}\n\nRequests: {counts}."
    )
