"""Each kind of AWS profile gets its keys, from mocks of the services that give them out."""

import hashlib
import json
from urllib.parse import parse_qsl

import pytest

from bench.proxy import Proxy, Reply
from harness import faults, profiles, tls
from harness.profiles import FAR_FUTURE, key_id_of
from harness.runner import Exit, Lakesweep, ref
from harness.stores import on
from harness.tables import events

pytestmark = on("s3")

KEYS = "aws_access_key_id = user\naws_secret_access_key = secret-of-user\n"
ROLE = "role_arn = arn:aws:iam::123456789012:role/"
START = "https://start.localhost"


def keys_named(name):
    return {"AccessKeyId": name, "SecretAccessKey": "secret", "Expiration": FAR_FUTURE}


class Identities(Proxy):
    """STS, SSO, and the metadata of a machine or a container. A key's id tells how it came."""

    def __init__(self):
        super().__init__(0)

    def answer(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if action := form.get("Action"):
            role = form["RoleArn"].rpartition("/")[2] + form.get("ExternalId", "")
            if role == "forbidden":
                return faults.error(403, "AccessDenied")
            keys = keys_named(f"{form.get('WebIdentityToken') or key_id_of(request)}-{role}")
            fields = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
            result = f"<{action}Result><Credentials>{fields}</Credentials></{action}Result>"
            return Reply(200, f"<{action}Response>{result}</{action}Response>".encode())
        if token := request.headers.get("x-amz-sso_bearer_token"):
            keys = {"accessKeyId": token, "secretAccessKey": "secret", "expiration": 2**42}
            return Reply(200, json.dumps({"roleCredentials": keys}).encode())
        name = request.path.rstrip("/").rpartition("/")[2]
        if name in {"token", "security-credentials"}:
            return Reply(200, b"machine")
        return Reply(200, json.dumps(keys_named(name) | {"Code": "Success", "Token": "t"}).encode())


@pytest.fixture
def read_as(bucket, table, deltalake, tmp_path):
    """Reads the table with these two files, and gives the outcome and the keys that S3 saw."""
    deltalake.create(table, events([1]))
    certificate = tls.make_certificate(tmp_path / "keys", "DNS:portal.sso.localhost")
    (tmp_path / "token").write_text("federated\n")
    (tmp_path / "keys.json").write_text(json.dumps(keys_named("process") | {"Version": 1}))
    (cache := tmp_path / ".aws/sso/cache").mkdir(parents=True)
    for name in (START, "work"):
        token = {"accessToken": "sso", "expiresAt": FAR_FUTURE, "startUrl": START}
        (cache / f"{hashlib.sha1(name.encode()).hexdigest()}.json").write_text(json.dumps(token))

    def read(config, credentials, env=None, expect=Exit.DONE):
        # The SDK builds the portal's address around the region, so this one keeps it on loopback.
        config = config.format(folder=tmp_path, sso=f"localhost:{portal.port}/sso")
        (tmp_path / ".aws/config").write_text(config)
        (tmp_path / ".aws/credentials").write_text(credentials)
        mock = f"http://127.0.0.1:{identities.port}"
        variables = {
            "HOME": str(tmp_path),
            "AWS_PROFILE": "p",
            "AWS_REGION": "us-east-1",
            "AWS_CA_BUNDLE": str(certificate),
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{s3.port}",
            "AWS_ENDPOINT_URL_STS": mock,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": mock,
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{mock}/container",
            # Should an endpoint be ignored, the request ends at the mock, which opens no tunnels.
            "http_proxy": mock,
            "https_proxy": mock,
            "no_proxy": "127.0.0.1,portal.sso.localhost",
        }
        lakesweep = Lakesweep(tmp_path / "home", variables | (env or {}))
        outcome = lakesweep.sql(f"SELECT id FROM {ref(table)}", expect=expect)
        assert "secret-of-user" not in outcome.stderr
        return outcome, {key_id_of(request) for request in s3.requests}

    with (
        profiles.Resigning(bucket) as s3,
        Identities() as identities,
        tls.secure(Identities(), certificate) as portal,
    ):
        yield read


SSO = "sso_account_id = 1\nsso_role_name = r\n"
SSO_PLACE = f"sso_start_url = {START}\nsso_region = {{sso}}\n"
ENVIRONMENT = {"AWS_ACCESS_KEY_ID": "variable", "AWS_SECRET_ACCESS_KEY": "secret"}
KINDS = {
    "keys": ("", f"[p]\n{KEYS}", {}, "user"),
    "keys in config": (f"[profile p]\n{KEYS}", "", {}, "user"),
    "process": ("[profile p]\ncredential_process = cat {folder}/keys.json", "", {}, "process"),
    "role": (f"[profile p]\n{ROLE}a\nsource_profile = s", f"[s]\n{KEYS}", {}, "user-a"),
    "role in credentials": ("", f"[p]\n{ROLE}a\nsource_profile = p\n{KEYS}", {}, "user-a"),
    "default role": (
        f"[default]\n{ROLE}a\nsource_profile = s",
        f"[s]\n{KEYS}",
        {"AWS_PROFILE": ""},
        "user-a",
    ),
    "chain": (
        f"[profile p]\n{ROLE}b\nsource_profile = q\nexternal_id = 77\n"
        f"[profile q]\n{ROLE}a\nsource_profile = s",
        f"[s]\n{KEYS}",
        {},
        "user-a-b77",
    ),
    "environment": (
        f"[profile p]\n{ROLE}a\ncredential_source = Environment",
        "",
        ENVIRONMENT,
        "variable-a",
    ),
    "container": (f"[profile p]\n{ROLE}a\ncredential_source = EcsContainer", "", {}, "container-a"),
    "machine": (
        f"[profile p]\n{ROLE}a\ncredential_source = Ec2InstanceMetadata",
        "",
        {"AWS_EC2_METADATA_DISABLED": "false"},
        "machine-a",
    ),
    "web identity": (
        f"[profile p]\n{ROLE}a\nweb_identity_token_file = {{folder}}/token",
        "",
        {},
        "federated-a",
    ),
    "sso": (f"[profile p]\n{SSO}{SSO_PLACE}", "", {}, "sso"),
    "role from an sso session": (
        f"[profile p]\n{ROLE}a\nsource_profile = s\n[profile s]\n{SSO}sso_session = work\n"
        f"[sso-session work]\n{SSO_PLACE}",
        "",
        {},
        "sso-a",
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_profile_gets_its_keys(read_as, kind):
    *files, key = KINDS[kind]

    outcome, seen = read_as(*files)

    assert (outcome.rows, seen) == ([{"id": 0}], {key})


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ("region = us-east-1", "has no keys"),
        (f"{ROLE}a\nsource_profile = p", "leads back to itself"),
        (f"{ROLE}a\nsource_profile = s\nmfa_serial = device", "mfa_serial"),
        (f"{ROLE}forbidden\nsource_profile = s", "Cannot assume the role"),
    ],
)
def test_profile_without_keys_is_named_before_any_request(read_as, profile, cause):
    outcome, seen = read_as(f"[profile p]\n{profile}", f"[s]\n{KEYS}", expect=Exit.FAILED)

    assert cause in outcome.stderr
    assert seen == set()
