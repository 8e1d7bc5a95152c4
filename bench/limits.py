"""The bare work that a job comes down to, on all cores, with no process to start."""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.measure import Usage

PAGE_BYTES = 1 << 18


def copy_kept_bytes(files: list[Path], kept: float, output: Path) -> Usage:
    def copy(file: Path) -> None:
        with file.open("rb") as source, (output / file.name).open("wb") as copy:
            os.sendfile(copy.fileno(), source.fileno(), 0, round(file.stat().st_size * kept))

    return _timed(copy, files)


def decompress_and_compress(files: list[Path], kept: float, name: str, output: Path) -> Usage:
    """The first file's pages stand for those of each, since all are alike."""
    codec, plain = pa.Codec(name), pa.BufferOutputStream()
    pq.write_table(
        pq.read_table(files[0]),
        plain,
        compression="none",
        row_group_size=pq.read_metadata(files[0]).row_group(0).num_rows,
    )
    content = plain.getvalue()
    starts = range(0, len(content) - PAGE_BYTES, round(PAGE_BYTES / kept))
    pages = [codec.compress(content.slice(start, PAGE_BYTES)) for start in starts]

    def recompress(file: Path) -> None:
        with (output / file.name).open("wb") as copy:
            for page in pages:
                copy.write(codec.compress(codec.decompress(page, PAGE_BYTES)))

    return _timed(recompress, files)


def read_column(files: list[Path], column: str) -> Usage:
    def read(file: Path) -> None:
        for _ in pq.ParquetFile(file).iter_batches(columns=[column], use_threads=False):
            pass

    return _timed(read, files)


def _timed(work: Callable[[Path], None], files: Iterable[Path]) -> Usage:
    start, cpu_before = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(work, files))
    return Usage(time.perf_counter() - start, time.process_time() - cpu_before, peak_bytes=0)
