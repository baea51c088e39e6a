"""Turning `preferences=study:NAME` into a file, which is all that training knows of."""

from shiyun.core.config import Settings
from shiyun.core.errors import UserError
from shiyun.core.files import atomically, state_folder
from shiyun.corpora.splits import fingerprint
from shiyun.studies import store
from shiyun.studies.exchange import preference_lines

_PREFIX = "study:"


def with_study_files(settings: Settings) -> Settings:
    """The file holds the votes as they are now. `study:a,b` takes those of several studies."""
    source = str(settings.get("preferences"))
    if not source.startswith(_PREFIX):
        return settings
    names, lines = [name.removeprefix(_PREFIX) for name in source.split(",")], []
    for name in names:
        if not (found := preference_lines(store.read(name))):
            raise UserError(f"Study {name} has no answer that prefers one poem to another.")
        lines += found
    file = state_folder("studies") / "votes" / f"{names[0]}-{fingerprint(lines)}.jsonl"
    with atomically(file) as draft:
        draft.write_text("".join(lines), encoding="utf-8")
    return {**settings, "preferences": str(file)}
