import pytest

from harness.stores import LocalBucket
from ingestion.landing import Stream


@pytest.fixture
def stream(request, tmp_path):
    """On local disk, unless the test also asks for `bucket`. It shares `lakesweep`'s home."""
    in_bucket = "bucket" in request.fixturenames
    bucket = request.getfixturevalue("bucket") if in_bucket else LocalBucket(tmp_path)
    return Stream(tmp_path / "home", bucket)
