"""Studies, in one SQLite file. An answer is on the disk before it is acknowledged."""

import re
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from shiyun.core.config import MODEL_NAME
from shiyun.core.errors import NotFoundError, UserError
from shiyun.core.files import state_folder
from shiyun.corpora.themes import THEMES
from shiyun.studies.arrangement import Item, shuffled
from shiyun.studies.designs import DESIGNS, Answer, Design, Entry, Vote

SCHEMA_VERSION = 1

_SCHEMA = f"""
CREATE TABLE studies (name TEXT PRIMARY KEY, design TEXT NOT NULL, note TEXT NOT NULL);
CREATE TABLE models (study TEXT NOT NULL REFERENCES studies, system TEXT NOT NULL, run_id TEXT);
CREATE TABLE poems (
    id INTEGER PRIMARY KEY, study TEXT NOT NULL REFERENCES studies,
    system TEXT, poem TEXT, prompt TEXT, theme TEXT, form TEXT,
    UNIQUE (study, system, poem, prompt, theme, form));
CREATE TABLE raters (
    id INTEGER PRIMARY KEY, study TEXT NOT NULL REFERENCES studies,
    name TEXT NOT NULL, grouping TEXT NOT NULL, token TEXT UNIQUE, UNIQUE (study, name));
CREATE TABLE tasks (
    rater INTEGER NOT NULL REFERENCES raters, position INTEGER NOT NULL,
    a INTEGER NOT NULL REFERENCES poems, b INTEGER REFERENCES poems, answer TEXT,
    PRIMARY KEY (rater, position));
PRAGMA user_version = {SCHEMA_VERSION}
"""


class Rater(NamedTuple):
    name: str
    group: str
    token: str | None = None  # none, if their answers were imported


@dataclass(frozen=True)
class Study:
    name: str
    design: Design
    raters: list[Rater]
    runs: dict[str, str]  # of each system that is a registered model
    assigned: int
    votes: list[Vote]


class Question(BaseModel):
    """All that a rater's browser is told of an item."""

    prompt: str
    theme: str
    poems: list[str]
    answer: Answer | None


class Work(BaseModel):
    rater: str
    note: str
    design: Design
    questions: list[Question]


def require_new(name: str) -> None:
    with _opened() as store:
        _require_new(store, name)


def create(
    name: str,
    design: Design,
    note: str,
    items: Sequence[Item],
    raters: Sequence[Rater],
    runs: Mapping[str, str],
) -> None:
    with _opened(writing=True) as store:
        _require_new(store, name)
        store.execute("INSERT INTO studies VALUES (?, ?, ?)", (name, design.name, note))
        store.executemany("INSERT INTO models VALUES (?, ?, ?)", [(name, *r) for r in runs.items()])
        ids = {entry: _poem_id(store, name, entry) for item in items for entry in item}
        for rater in raters:
            owner = _rater_id(store, name, rater._replace(token=secrets.token_urlsafe(18)))
            rows = [
                (owner, position, ids[item[0]], ids[item[1]] if item[1:] else None)
                for position, item in enumerate(shuffled(items))
            ]
            store.executemany("INSERT INTO tasks VALUES (?, ?, ?, ?, NULL)", rows)


def work_of(token: str) -> Work:
    with _opened() as store:
        owner, rater, design, note = _holder(store, token)
        rows = store.execute(
            """SELECT x.prompt, x.theme, x.poem, y.poem, answer FROM tasks
            JOIN poems x ON x.id = a LEFT JOIN poems y ON y.id = b
            WHERE rater = ? ORDER BY position""",
            (owner,),
        )
        questions = [
            Question(
                prompt=prompt if design.shows_prompt else "",
                theme=THEMES.get(theme, theme) if design.shows_prompt else "",
                poems=[poem for poem in poems if poem is not None],
                answer=answer and Answer.model_validate_json(answer),
            )
            for prompt, theme, *poems, answer in rows
        ]
    return Work(rater=rater, note=note, design=design, questions=questions)


def record(token: str, position: int, answer: Answer) -> None:
    """It replaces any earlier answer, so one that is sent twice counts once."""
    with _opened(writing=True) as store:
        owner, _, design, _ = _holder(store, token)
        answer.check(design)
        update = "UPDATE tasks SET answer = ? WHERE rater = ? AND position = ?"
        if not store.execute(update, (answer.model_dump_json(), owner, position)).rowcount:
            raise NotFoundError("There is no such question.")


def add_votes(name: str, design: Design, votes: Iterable[tuple[str, Vote]]) -> int:
    """Add all or none, making the study if need be. Each vote comes with its place in a file."""
    with _opened(writing=True) as store:
        if name not in _names(store):
            _require_new(store, name)
            store.execute("INSERT INTO studies VALUES (?, ?, '')", (name, design.name))
        return sum(_add_vote(store, name, place, vote) for place, vote in votes)


def read(name: str) -> Study:
    with _opened() as store:
        if name not in (names := _names(store)):
            raise NotFoundError(
                f"There is no study {name}. The studies: {', '.join(names) or 'none'}."
            )

        def select(query: str) -> list[tuple]:
            return store.execute(
                f"SELECT {query} WHERE study = ? ORDER BY 1, 2", (name,)
            ).fetchall()

        raters = {
            row[0]: Rater(*row[1:]) for row in select("id, name, grouping, token FROM raters")
        }
        columns = "id, system, poem, prompt, theme, form"
        poems = {row[0]: Entry(*row[1:]) for row in select(f"{columns} FROM poems")}
        tasks = select("rater, position, a, b, answer FROM tasks JOIN raters ON id = rater")
        runs = dict(select("system, run_id FROM models"))
    votes = [
        Vote(*raters[rater][:2], poems[a], poems.get(b), Answer.model_validate_json(answer))
        for rater, _, a, b, answer in tasks
        if answer
    ]
    return Study(name, DESIGNS[names[name]], list(raters.values()), runs, len(tasks), votes)


def designs() -> dict[str, str]:
    """The design of each study."""
    with _opened() as store:
        return _names(store)


def _add_vote(store: sqlite3.Connection, study: str, place: str, vote: Vote) -> bool:
    owner = _rater_id(store, study, Rater(vote.rater, vote.group))
    a, b = (entry and _poem_id(store, study, entry) for entry in (vote.a, vote.b))
    position, first, stored = store.execute(
        """SELECT position, a, answer FROM tasks
        WHERE rater = :owner AND (a = :a AND b IS :b OR a = :b AND b = :a)""",
        {"owner": owner, "a": a, "b": b},
    ).fetchone() or (None, a, None)
    answer = vote.answer
    if first != a:
        other_side = {"a": "b", "b": "a"}.get(str(answer.choice), answer.choice)
        answer, a, b = answer.model_copy(update={"choice": other_side}), b, a
    if stored:
        if Answer.model_validate_json(stored) != answer:
            raise UserError(f"{place}: {vote.rater} has already answered this, and differently.")
        return False
    if position is None:
        (position,) = store.execute(
            "SELECT count(*) FROM tasks WHERE rater = ?", (owner,)
        ).fetchone()
    row = owner, position, a, b, answer.model_dump_json()
    store.execute("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?, ?)", row)
    return True


def _poem_id(store: sqlite3.Connection, study: str, entry: Entry) -> int:
    insert = "INSERT INTO poems VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET id = id"
    return int(store.execute(f"{insert} RETURNING id", (study, *entry)).fetchone()[0])


def _rater_id(store: sqlite3.Connection, study: str, rater: Rater) -> int:
    insert = "INSERT INTO raters VALUES (NULL, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET id = id"
    return int(store.execute(f"{insert} RETURNING id", (study, *rater)).fetchone()[0])


def _holder(store: sqlite3.Connection, token: str) -> tuple[int, str, Design, str]:
    query = """SELECT id, raters.name, design, note FROM raters
        JOIN studies ON studies.name = study WHERE token = ?"""
    if (row := store.execute(query, (token,)).fetchone()) is None:
        raise NotFoundError("This link opens no study. Check that you have all of it.")
    return row[0], row[1], DESIGNS[row[2]], row[3]


def _names(store: sqlite3.Connection) -> dict[str, str]:
    return dict(store.execute("SELECT name, design FROM studies ORDER BY name"))


def _require_new(store: sqlite3.Connection, name: str) -> None:
    if not re.fullmatch(MODEL_NAME, name):
        raise UserError(f"{name!r} cannot name a study. Use letters, digits, - and _.")
    if name in _names(store):
        raise UserError(
            f"There is already a study {name}. `shiyun study links {name}` has its links."
        )


@contextmanager
def _opened(writing: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction."""
    file = state_folder("studies") / "studies.db"
    if not file.exists():
        file.touch(mode=0o600)  # it holds the raters' links
    try:
        with closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as store, store:
            store.execute("PRAGMA synchronous = EXTRA")
            store.execute("BEGIN IMMEDIATE" if writing or not _version(store) else "BEGIN")
            if (version := _version(store)) > SCHEMA_VERSION:
                raise UserError(f"{file} has schema {version}, which is newer. Upgrade Shiyun.")
            for statement in [] if version else _SCHEMA.split(";"):
                store.execute(statement)
            yield store
    except sqlite3.DatabaseError as error:
        raise OSError(f"{file} cannot be used: {error}.") from None


def _version(store: sqlite3.Connection) -> int:
    return int(store.execute("PRAGMA user_version").fetchone()[0])
