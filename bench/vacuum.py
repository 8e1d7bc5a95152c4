"""A full VACUUM of many small files, half of them garbage."""

import io
import os
import random
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench import delta_log, servers
from bench.events import SEED
from bench.measure import Usage, measure
from bench.proxy import Proxy
from bench.race import OURS, Options, Outcome, lakesweep, peer, race, require, untimed

DELAY_SECONDS = 0.020
BUCKET, TABLE = "bench", "events"
URI = f"s3://{BUCKET}/{TABLE}"


@dataclass(frozen=True)
class OldTable:
    """Of each ten data files, five are live, four were removed and one is named by no commit."""

    objects: dict[str, bytes]
    live: set[str]
    written: datetime


def old_table(partitions: int, files_each: int) -> OldTable:
    then = datetime.now(UTC) - timedelta(days=10)
    millis = int(then.timestamp() * 1000)
    buffer = io.BytesIO()
    pq.write_table(pa.table({"id": [1]}), buffer, store_schema=False)
    content, names = buffer.getvalue(), random.Random(SEED)

    def files(tenths: int) -> list[dict[str, Any]]:
        return [
            {
                "path": f"shard={shard:05}/part-{uuid.UUID(int=names.getrandbits(128))}.parquet",
                "partitionValues": {"shard": f"{shard:05}"},
                "size": len(content),
                "dataChange": True,
            }
            for shard in range(partitions)
            for _ in range(files_each * tenths // 10)
        ]

    live, removed, orphaned = files(5), files(4), files(1)
    info = {"commitInfo": {"timestamp": millis, "operation": "WRITE", "operationParameters": {}}}
    schema = pa.schema({"id": pa.int64(), "shard": pa.string()})
    adds = [{"add": file | {"modificationTime": millis}} for file in live + removed]
    removes = [{"remove": file | {"deletionTimestamp": millis}} for file in removed]
    commits = [[info, *delta_log.definition(schema, ["shard"], {}), *adds], [info, *removes]]

    objects = {file["path"]: content for file in live + removed + orphaned}
    for version, actions in enumerate(commits):
        objects[f"_delta_log/{version:020}.json"] = delta_log.as_commit(actions)
    return OldTable(objects, {file["path"] for file in live}, then)


def on_disk(options: Options) -> Outcome:
    partitions = options.scaled(2000)
    old = old_table(partitions, files_each=100)
    garbage = options.scratch / "garbage"
    garbage.write_text("\n".join(k for k in old.objects if k not in old.live and "shard=" in k))

    def write(table: Path) -> None:
        for folder in {key.rpartition("/")[0] for key in old.objects}:
            (table / folder).mkdir(parents=True)
        for key, content in old.objects.items():
            (table / key).write_bytes(content)
            os.utime(table / key, (old.written.timestamp(),) * 2)

    def run(name: str, folder: Path) -> Usage:
        table = folder / "table"
        write(table)
        vacuum = f"VACUUM delta.`{table}` FULL"
        if name == "spark":
            usage = options.spark.measure(vacuum)
        elif name == "deltalake":
            usage = measure(peer("deltalake_vacuum.py", table))
        elif name == OURS:
            usage = measure(lakesweep(folder, "sql", vacuum))
        else:
            script = 'cd "$1" && find . -printf "%p %s %T@\\n" >/dev/null && xargs -P"$3" rm <"$2"'
            usage = measure(
                ["/bin/sh", "-c", script, "", str(table), str(garbage), str(os.cpu_count())]
            )
        left = {f"{file.parent.name}/{file.name}" for file in table.glob("shard=*/*")}
        require(name, left, old.live)
        return usage

    return Outcome(
        f"{partitions * 100:,} files in {partitions:,} partitions. "
        f"Every run left exactly the {len(old.live):,} live files.",
        race(
            options,
            {name: partial(run, name) for name in (OURS, "deltalake", "spark")},
            {"find and rm": partial(run, "find")},
        ),
    )


def upload(client: Any, bucket: str, partitions: int) -> set[str]:
    """Returns the keys of the live files."""
    old = old_table(partitions, files_each=10)
    objects = {f"{TABLE}/{key}": content for key, content in old.objects.items()}
    servers.put_many(client, bucket, objects, old.written)
    return {f"{TABLE}/{key}" for key in old.live}


def data_keys(client: Any, bucket: str) -> set[str]:
    return servers.s3_keys(client, bucket, f"{TABLE}/shard=")


def on_s3(options: Options) -> Outcome:
    original, partitions = options.scratch / "original", options.scaled(5000)
    with servers.minio(original) as port:
        client = servers.s3_client(port)
        client.create_bucket(Bucket=BUCKET)
        live = upload(client, BUCKET, partitions)
        require("MinIO", len(data_keys(client, BUCKET)), partitions * 10)
    requests = {}

    def run(name: str, folder: Path) -> Usage:
        untimed(["cp", "-a", str(original), str(folder / "data")])
        command = peer("deltalake_vacuum.py", URI)
        if name == OURS:
            command = lakesweep(folder, "sql", f"VACUUM '{URI}' FULL")
        with servers.minio(folder / "data") as port, Proxy(port, DELAY_SECONDS) as proxy:
            env = servers.without_cloud_settings(os.environ) | servers.s3_options(proxy.port)
            usage = measure(command, env)
            requests[name] = len(proxy.requests)
            require(name, data_keys(servers.s3_client(port), BUCKET), live)
        return usage

    results = race(options, {name: partial(run, name) for name in (OURS, "deltalake")})
    return Outcome(
        f"{partitions * 10:,} objects in {partitions:,} partitions, with {DELAY_SECONDS * 1000:.0f}"
        f" ms added to each request. Every run left exactly the {len(live):,} live files. "
        f"Requests: {', '.join(f'{name} {count:,}' for name, count in requests.items())}.",
        results,
    )
