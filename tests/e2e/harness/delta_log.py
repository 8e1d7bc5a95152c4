"""Reads and edits a Delta log directly, for what no engine shows or writes."""

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote


@dataclass(frozen=True)
class Commit:
    version: int
    file: Path
    actions: list

    def all(self, kind):
        return [action[kind] for action in self.actions if kind in action]

    @property
    def info(self):
        return next(iter(self.all("commitInfo")), {})

    @property
    def operation(self):
        return self.info.get("operation")


def folder(table):
    return table / "_delta_log"


def commits(table, after=-1):
    found = []
    for file in sorted(folder(table).glob("[0-9]" * 20 + ".json")):
        if int(file.stem) > after:
            actions = [json.loads(line) for line in file.read_text().splitlines() if line]
            found.append(Commit(int(file.stem), file, actions))
    return found


def version(table):
    return commits(table)[-1].version


def only_commit(table, operation, after=-1):
    [commit] = [commit for commit in commits(table, after) if commit.operation == operation]
    return commit


def checkpoints(table):
    return sorted(folder(table).glob("[0-9]*.checkpoint.*"))


def live_adds(table):
    """Replays the commits, all of which must still be there."""
    history = commits(table)
    assert history[0].version == 0, "the log was cut"
    live = {}
    for commit in history:
        for remove in commit.all("remove"):
            live.pop(_identity(remove), None)
        live.update({_identity(add): add for add in commit.all("add")})
    return list(live.values())


def live_files(table):
    return {path_of(table, add) for add in live_adds(table)}


def path_of(table, action):
    return table / unquote(action["path"])


def _identity(action):
    vector = action.get("deletionVector") or {}
    return action["path"], vector.get("pathOrInlineDv"), vector.get("offset")


def write_actions(file, actions):
    file.write_text("".join(json.dumps(action) + "\n" for action in actions))


def commit(table, actions):
    folder(table).mkdir(parents=True, exist_ok=True)
    number = version(table) + 1 if commits(table) else 0
    write_actions(folder(table) / f"{number:020}.json", actions)


def cut_to_last_checkpoint(table):
    """Removes what log cleanup may, and the checksums, so readers depend on the checkpoint."""
    kept = int(checkpoints(table)[-1].name[:20])
    for file in folder(table).glob("[0-9]*"):
        if int(file.name[:20]) < kept or file.suffix == ".crc":
            file.unlink()
