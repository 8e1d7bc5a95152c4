"""The workload `first-snappy` on MinIO, with the bytes that each contender moves."""

import os
from functools import partial
from pathlib import Path

from bench import checksum, servers
from bench.expiry import CASES, Expiry
from bench.measure import Usage, measure
from bench.proxy import Proxy, Reply, Request
from bench.race import OURS, Options, Outcome, lakesweep, peer, race, require, untimed

BUCKET = "bench"
TABLE = f"s3://{BUCKET}/table"


class Meter(Proxy):
    def __init__(self, upstream_port: int) -> None:
        super().__init__(upstream_port)
        self.received: list[int] = []

    def answer(self, request: Request) -> Reply:
        reply = self.forward(request)
        self.received.append(len(reply.body))
        return reply

    def describe(self) -> str:
        sent = sum(len(request.body) for request in self.requests)
        down, up = sum(self.received) / 1e6, sent / 1e6
        return f"{down:,.0f} MB down and {up:,.0f} MB up in {len(self.requests):,} requests"


def compare(options: Options) -> Outcome:
    job, moved = Expiry(CASES["first-snappy"], options), {}

    def run(name: str, folder: Path) -> Usage:
        command = {
            OURS: lakesweep(folder, "run", TABLE),
            "polars": peer("polars_rewrite.py", TABLE, job.condition, "snappy", f"{TABLE}/output"),
            "deltalake": peer("deltalake_delete.py", TABLE, job.condition),
        }[name]
        env = servers.without_cloud_settings(os.environ)
        with servers.minio(folder / "data") as port, Meter(port) as meter:
            client = servers.s3_client(port)
            client.create_bucket(Bucket=BUCKET)
            for file in filter(Path.is_file, job.original.rglob("*")):
                client.upload_file(str(file), BUCKET, f"table/{file.relative_to(job.original)}")
            if name == OURS:
                policy = lakesweep(folder, "sql", job.policy.declared_on(f"'{TABLE}'"))
                untimed(policy, env | servers.s3_options(port))
            usage = measure(command, env | servers.s3_options(meter.port))
            moved[name] = meter.describe()
            for key in servers.s3_keys(client, BUCKET, "table/"):
                (folder / key).parent.mkdir(parents=True, exist_ok=True)
                client.download_file(BUCKET, key, str(folder / key))
        if name == "polars":
            require(name, checksum.of_parquet_folder(folder / "table/output"), job.expected)
        else:
            require(name, checksum.of_delta_table(folder / "table"), job.expected)
        return usage

    results = race(options, {name: partial(run, name) for name in (OURS, "polars", "deltalake")})
    return Outcome(
        f"{job.size / 1e6:,.0f} MB. Every run left the expected {job.expected.rows:,} rows. "
        + " ".join(f"{name}: {traffic}." for name, traffic in moved.items()),
        results,
    )
