"""Receipts, as an auditor checks them."""

import hmac
import json
import subprocess
from urllib.parse import unquote

import pyarrow as pa
import pytest

from harness import delta_log
from harness.runner import Exit

MATCH = ["--id", "request", "--match", "email"]


@pytest.fixture
def verify(lakesweep, deltalake, table, tmp_path):
    deltalake.create(table, pa.table({"id": [1, 2], "email": ["a@x.org", "c@x.org"]}))

    def run(*arguments, **options):
        return lakesweep("verify", table, "--receipts", tmp_path / "proof", *arguments, **options)

    return run


def openssl(*arguments):
    return subprocess.run(["openssl", *arguments], capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("of_requests", [True, False])
def test_openssl_accepts_a_signature_until_a_byte_changes(verify, requests, tmp_path, of_requests):
    key, public = tmp_path / "key.pem", tmp_path / "public.pem"
    assert openssl("genpkey", "-algorithm", "ed25519", "-out", key)
    assert openssl("pkey", "-in", key, "-pubout", "-out", public)
    file = requests("request,email", "r1,b@x.org")

    verify("--sign", key, *(["--requests", file, *MATCH] if of_requests else []))

    [receipt] = (tmp_path / "proof").glob("*.json")
    check = ["pkeyutl", "-verify", "-rawin", "-pubin", "-inkey", public, "-in", receipt]
    assert json.loads(receipt.read_text())["verdict"] == "clean"
    assert openssl(*check, "-sigfile", f"{receipt}.sig")
    receipt.write_bytes(receipt.read_bytes().replace(b"clean", b"cleaN", 1))
    assert not openssl(*check, "-sigfile", f"{receipt}.sig")


@pytest.mark.parametrize("kind", [["ed448"], ["ed25519", "-aes256", "-pass", "pass:secret"]])
def test_another_kind_of_key_is_refused(verify, tmp_path, kind):
    assert openssl("genpkey", "-out", tmp_path / "key.pem", "-algorithm", *kind)
    failed = verify("--sign", tmp_path / "key.pem", expect=Exit.USAGE)
    assert failed.error_class == "INVALID_SIGNING_KEY"
    assert not (tmp_path / "proof").exists()


def test_what_a_receipt_says(verify, requests, table, tmp_path):
    file = requests("request,email", "r1,a@x.org", "r2,b@x.org", "r3,")

    verify(
        "--requests", file, *MATCH, env={"LAKESWEEP_SUBJECT_SECRET": "pepper"}, expect=Exit.OVERDUE
    )

    texts = [(tmp_path / f"proof/r{n}.json").read_text() for n in (1, 2, 3)]
    found, absent, empty = map(json.loads, texts)
    assert [each["verdict"] for each in (found, absent, empty)] == ["overdue", "clean", "unknown"]
    [checked] = found["tables"]
    [metadata] = delta_log.commits(table)[0].all("metaData")
    assert (checked["table_id"], checked["version"]) == (metadata["id"], 0)
    assert checked["columns"] == ["email"]
    assert [(each["place"], each["rows"]) for each in checked["findings"]] == [("live files", 1)]
    assert found["subject_hmac"] == hmac.new(b"pepper", b"email=a@x.org\n", "sha256").hexdigest()
    assert not any("@x.org" in text or "pepper" in text for text in texts)


def test_an_id_stays_text_in_a_file_name(verify, requests, tmp_path):
    ids = ["../up", "/abs", "a/b", "a%2Fb", ".", "-rf", "$(x) y", "é", "DSR-2026.7"]

    verify("--requests", requests("request,email", *(f"{each},b@x.org" for each in ids)), *MATCH)

    files = list(tmp_path.glob("proof/[!.-]*"))
    assert {unquote(file.stem): json.loads(file.read_text())["id"] for file in files} == {
        each: each for each in ids
    }
    assert tmp_path / "proof/DSR-2026.7.json" in files
