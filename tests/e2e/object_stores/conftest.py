"""Here `table` is a folder of a bucket, and `lakesweep` has that bucket's credentials."""

from itertools import count

import pytest

from harness.faults import FaultyProxy
from harness.runner import Lakesweep


@pytest.fixture
def lakesweep(tmp_path, bucket):
    return Lakesweep(tmp_path / "home", bucket.env())


@pytest.fixture
def table(bucket):
    return bucket / "events"


@pytest.fixture
def proxy(bucket):
    with FaultyProxy(bucket) as proxy:
        yield proxy


@pytest.fixture
def proxied(tmp_path, bucket, proxy):
    """A lakesweep whose requests go through `proxy`."""
    return Lakesweep(tmp_path / "home", bucket.env(proxy.port))


@pytest.fixture
def download(tmp_path):
    """Gives a local copy of a folder as it is now."""
    copies = (tmp_path / f"copy-{number}" for number in count())
    return lambda folder: folder.download(next(copies))
