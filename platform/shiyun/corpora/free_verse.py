"""Modern poems: the bundled ones, and a user's own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from shiyun.core.errors import UserError
from shiyun.core.files import read_text
from shiyun.corpora.bundled import bundled_records
from shiyun.corpora.cleaning import Cleaned, UnusableError, clean
from shiyun.corpora.records import Record, files_of, is_plain_text, read_records
from shiyun.corpora.themes import theme_named
from shiyun.text.characters import han_only, normalise_free_verse, simplify

SHORTEST_POEM = 4

_RULE = re.compile(r"^[^\S\n]*(?:[-=*_~][^\S\n]*){3,}$", re.MULTILINE)
_WIDE_GAP = re.compile(r"\n(?:[^\S\n]*\n){2,}")
_GAP = re.compile(r"\n[^\S\n]*\n")
_MARKED_TITLE = re.compile(r"^[^\S\n]*(?:#+ *(.+)|《(.+)》)[^\S\n]*$", re.MULTILINE)
_BARE_TITLE = re.compile(r"([^\n，。？！；：…—]{1,20})\n\n")
_SPLITS = {"validation": "valid", "dev": "valid", "val": "valid"}


@dataclass(frozen=True)
class Poem:
    """Two poems with one text are the same poem."""

    text: str
    title: str = field(default="", compare=False)
    theme: str = field(default="", compare=False)
    split: str = field(default="", compare=False)
    # What it was written from, and what kind of text that was. Studies use these.
    prompt: str = field(default="", compare=False)
    form: str = field(default="", compare=False)


def romanian() -> list[Poem]:
    rows = bundled_records("romanian.jsonl")
    return [Poem(row["text"], row["title"], row["theme"], row["split"]) for row in rows]


def general_verse() -> list[Poem]:
    """Model-written poems in many manners, none of them Romanian."""
    return [Poem(**row) for row in bundled_records("verse.jsonl")]


def read_free_verse(path: Path) -> Cleaned[Poem]:
    """In a folder, a text file's subfolder names its theme."""
    return clean((poem for file in files_of(path) for poem in _poems_in(file, path)), _cleaned)


def _cleaned(poem: Poem) -> list[Poem]:
    text = normalise_free_verse(poem.text)
    if len(han_only(text)) < SHORTEST_POEM:
        raise UnusableError("too short" if han_only(text) else "with no Chinese")
    title, theme = normalise_free_verse(poem.title), theme_named(simplify(poem.theme))
    return [replace(poem, text=text, title=title, theme=theme)]


def _poems_in(file: Path, root: Path) -> Iterator[Poem]:
    if not is_plain_text(file, "poem"):
        yield from map(_from_record, read_records(file, ["poem"]))
        return
    theme = file.relative_to(root).parts[0] if file != root and file.parent != root else ""
    texts = _cut_into_poems("\n".join(read_text(file).splitlines()).strip(), alone=file == root)
    for text in texts:
        if title := _MARKED_TITLE.match(text) or _BARE_TITLE.match(text):
            yield Poem(text[title.end() :], "".join(title.groups("")), theme)
        else:
            yield Poem(text, file.stem if len(texts) == 1 and han_only(file.stem) else "", theme)


def _cut_into_poems(text: str, alone: bool) -> list[str]:
    """By the plainest sign there is. Within a folder, a mere blank line is a stanza break."""
    if _RULE.search(text):
        parts = _RULE.split(text)
    elif _MARKED_TITLE.search(text):
        parts = _MARKED_TITLE.sub(lambda title: "\f" + title[0], text).split("\f")
    elif alone:
        gap = next((gap for gap in (_WIDE_GAP, _GAP) if gap.search(text)), None)
        parts = gap.split(text) if gap else text.splitlines()
    else:
        parts = [text]
    return [part.strip() for part in parts if part.strip()]


def _from_record(record: Record) -> Poem:
    split = record.text("split").lower()
    split = _SPLITS.get(split, split)
    if split not in ("", "train", "valid", "test"):
        raise UserError(f"{record.place}: split must be train, valid or test, not {split!r}.")
    optional = {name: record.text(name) for name in ("title", "theme", "prompt", "form")}
    return Poem(record.fields[0], split=split, **optional)
