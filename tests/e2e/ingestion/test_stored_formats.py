"""What earlier releases stored still opens. These literals must never be brought up to date."""

import sqlite3
from contextlib import closing
from string import Template

import pyarrow as pa
import pytest
from deltalake import CommitProperties, Transaction, write_deltalake

from harness import tables
from harness.runner import Exit, ref
from harness.tables import events
from ingestion.landing import csv_of

HOME_1 = Template("""
CREATE TABLE namespaces (catalog TEXT NOT NULL, schema TEXT NOT NULL,
    passes TEXT NOT NULL DEFAULT 'INHERIT', PRIMARY KEY (catalog, schema));
CREATE TABLE tables (catalog TEXT NOT NULL, schema TEXT NOT NULL, name TEXT NOT NULL,
    location TEXT NOT NULL, PRIMARY KEY (catalog, schema, name));
CREATE INDEX tables_by_location ON tables (location);
CREATE TABLE enrolments (location TEXT NOT NULL PRIMARY KEY);
INSERT INTO namespaces VALUES ('main', '', 'INHERIT'), ('main', 'default', 'INHERIT'),
    ('main', 'paused', 'DISABLE');
INSERT INTO tables VALUES ('main', 'default', 'old', '$root/old'),
    ('main', 'paused', 'kept', '$root/kept');
INSERT INTO enrolments VALUES ('$root/old'), ('$root/kept');
PRAGMA user_version = 1;
""")

# Batch 1 is in the snapshot, 3 lost a race, and 4 is known to have landed only from the table.
CHECKPOINT_1 = {
    "snapshots/00000000000000000001.jsonl": """\
{"formatVersion":$version,"after":1,"batch":true,"files":1,"facts":{"id":"c0ffee",\
"source":"file://$root/landing","table":"file://$root/events","tableId":"$id","format":"csv"}}
["a%20b.csv",0,17,1700000000000000,"x",1700000001000000,1700000002000000,null,null,0,""]
""",
    "log/00000000000000000002.jsonl": """\
{"formatVersion":$version,"after":1,"batch":false,"files":0,"facts":{},\
"commitTime":1700000003000000}
""",
    "log/00000000000000000003.jsonl": """\
{"formatVersion":$version,"after":1,"batch":true,"files":1,"facts":{"time":1700000004000000}}
["2.csv",0,17,1700000000000000,"x",1700000004000000,1700000004000000,null,null,0,""]
""",
    "log/00000000000000000004.jsonl": """\
{"formatVersion":$version,"after":1,"batch":true,"files":1,"facts":{"time":1700000005000000}}
["1.csv",0,17,1700000000000000,"x",1700000005000000,1700000005000000,null,null,0,""]
""",
}

DEFINITION_1 = Template(
    '{"formatVersion":$version,"namespace":["main","default"],"source":"$root/events",'
    '"query":"SELECT id FROM STREAM(events) OPTIONS (skipChangeCommits) WHERE id > 0"}'
)
TABLE_CHECKPOINT_1 = [
    '{"formatVersion":1,"after":-1,"batch":false,"files":0,'
    '"facts":{"id":"c0ffee","source":"file://$root/events","sourceId":"$id"}}\n',
    '{"formatVersion":1,"after":-1,"batch":true,"files":0,"facts":{"sourceVersion":0}}\n',
]


def append_as_batch(table, data, batch):
    mark = CommitProperties(app_transactions=[Transaction("lakesweep-c0ffee", batch)])
    write_deltalake(table, data, mode="append", commit_properties=mark)


def test_home_of_version_1_opens_whole(stream, lakesweep, deltalake, tmp_path):
    policy = {"autottl.expireInDays": "30", "autottl.timestampColumn": "created_at"}
    for name in ("old", "kept"):
        tables.create_empty(tmp_path / name, events([]).schema.remove(3).remove(2), policy)
        tables.append_file(tmp_path / name, events([1, 40]).select([0, 1]))
    lakesweep.home.mkdir()
    with closing(sqlite3.connect(lakesweep.home / "home.db")) as home:

        def contents():
            names = ("namespaces", "tables", "enrolments")
            return [sorted(home.execute(f"SELECT * FROM {name}")) for name in names]

        home.executescript(HOME_1.substitute(root=tmp_path))
        before = contents()
        stream.land(1)
        stream.run()
        lakesweep.run()
        assert home.execute("PRAGMA user_version").fetchone() == (4,)
        assert contents() == before

        assert lakesweep.sql("SELECT count(*) AS n FROM paused.kept").rows == [{"n": 2}]
        assert (deltalake.ids(tmp_path / "old"), deltalake.ids(tmp_path / "kept")) == ([0], [0, 1])
        home.execute("PRAGMA user_version = 99")
    assert lakesweep.run(expect=Exit.REFUSED).error_class == "UNSUPPORTED_FORMAT_VERSION"


@pytest.fixture
def write_checkpoint(stream, deltalake, table, tmp_path):
    def write(version):
        append_as_batch(table, pa.table({"id": ["0", "1"], "note": ["a", "b"]}), 4)
        values = {"version": version, "root": tmp_path, "id": deltalake.open(table).metadata().id}
        for key, text in CHECKPOINT_1.items():
            stream.checkpoint.put(key, Template(text).substitute(values).encode())
        stream.source.put("a b.csv", csv_of(0))
        stream.land(1, 2)

    return write


def test_checkpoint_of_version_1_resumes(stream, write_checkpoint):
    write_checkpoint(1)
    state = stream.state()
    assert state.keys() == {"a b.csv", "1.csv"}
    assert state["a b.csv"]["commit_time"].startswith("2023-11-14")
    stream.run()
    assert stream.ids() == [0, 1, 2]


def test_later_checkpoint_is_refused(stream, write_checkpoint):
    write_checkpoint(2)
    before = stream.checkpoint.contents()
    assert stream.run(expect=Exit.REFUSED).error_class == "UNSUPPORTED_FORMAT_VERSION"
    assert (stream.ids(), stream.checkpoint.contents()) == ([0, 1], before)


@pytest.mark.parametrize(
    ("version", "code", "ids"), [(1, Exit.DONE, [1, 2]), (2, Exit.REFUSED, [1])]
)
def test_definition_opens_unless_later(lakesweep, deltalake, table, tmp_path, version, code, ids):
    target = tmp_path / "target"
    deltalake.create(table, events([1, 1]))
    deltalake.append(table, events([1], first_id=2))
    values = {"version": version, "root": tmp_path, "id": deltalake.open(table).metadata().id}
    loaded = pa.table({"id": [1]})
    definition = {"lakesweep.streaming.definition": DEFINITION_1.substitute(values)}
    tables.create_empty(target, loaded.schema, definition)
    append_as_batch(target, loaded, 1)
    log = target / "_lakesweep/stream/log"
    log.mkdir(parents=True)
    for number, text in enumerate(TABLE_CHECKPOINT_1):
        (log / f"{number:020}.jsonl").write_text(Template(text).substitute(values))

    outcome = lakesweep.sql(f"REFRESH STREAMING TABLE {ref(target)}", expect=code)
    assert outcome.error_class == (None if version == 1 else "UNSUPPORTED_FORMAT_VERSION")
    assert deltalake.ids(target) == ids
