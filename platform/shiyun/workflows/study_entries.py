"""Gathering the poems of a study, from files and from models."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from shiyun.core.errors import UserError
from shiyun.core.progress import note
from shiyun.corpora.cleaning import usable
from shiyun.corpora.free_verse import read_free_verse
from shiyun.corpora.prose import starter_prose
from shiyun.corpora.records import read_records
from shiyun.corpora.themes import theme_named
from shiyun.quatrain.commission import commission
from shiyun.quatrain.request import Request as QuatrainRequest
from shiyun.quatrain.writer import QuatrainWriter
from shiyun.studies.arrangement import keyed, typeset
from shiyun.studies.designs import Design, Entry
from shiyun.style.request import Request as StyleRequest
from shiyun.text.forms import form_of


def gather_entries(
    design: Design,
    files: dict[str, Path],
    models: Sequence[Any],
    inputs: Path | None,
    count: int,
    seed: int,
) -> list[Entry]:
    """Up to `count` poems of each system. Models answer the inputs, or else the first file's."""
    by_file = [dict(keyed(_read(system, file))) for system, file in files.items()]
    tables = by_file + ([dict(keyed(_read_inputs(inputs)))] if inputs else [])
    # A system that is compared with itself needs two poems for each prompt.
    alone = bool(design.choices) and len(files) + len(models) == 1
    if design.name == "style":
        # Raters of style see no prompt, so each system may have its own.
        chosen = [_some(list(table.values()), count, seed) for table in tables]
        prompts = chosen[-1:] if inputs else chosen[:1]
    else:
        shared = _shared_keys(tables)
        keys = shared[: 2 * count] if alone and files else _some(shared, count, seed)
        chosen = [[table[key] for key in keys] for table in tables]
        prompts = chosen[:1]
    entries = [entry for part in chosen[: len(files)] for entry in part]
    if models:
        asked = prompts[0] if prompts else _usual_inputs(models[0], count, seed)
        asked = [each for each in asked for _ in range(2 if alone else 1)]
        entries += [entry for model in models for entry in _answers(model, asked, seed, alone)]
    return entries


def _shared_keys[Thing](tables: Sequence[dict[Thing, Entry]]) -> list[Thing]:
    if not tables:
        return []
    if shared := [key for key in tables[0] if all(key in table for table in tables)]:
        return shared
    raise UserError("The files have no prompt and theme in common, to compare poems on.")


def _answers(model: Any, asked: Sequence[Entry], seed: int, varied: bool) -> Iterator[Entry]:
    note(f"{model.name} is writing {len(asked)} poems")
    for entry, poem in zip(asked, _written(model, asked, seed, varied), strict=True):
        yield entry._replace(system=model.name, poem=typeset(poem))


def _read(system: str, file: Path) -> Iterator[Entry]:
    for poem in usable(file, read_free_verse):
        yield Entry(system, typeset(poem.text), poem.prompt, poem.theme, poem.form)


def _read_inputs(file: Path) -> list[Entry]:
    entries = [
        Entry("", "", row.fields[0].strip(), theme_named(row.text("theme")), row.text("form"))
        for row in read_records(file, ["prompt"])
    ]
    if not (entries := [entry for entry in entries if entry.prompt or entry.theme]):
        raise UserError(f"{file} holds no prompt.")
    return entries


def _usual_inputs(model: Any, count: int, seed: int) -> list[Entry]:
    if isinstance(model, QuatrainWriter):
        return [Entry("", "", text) for text in _some(starter_prose().kept, count, seed)]
    return [Entry("", "", theme=theme) for theme in islice(cycle(model.themes or [""]), count)]


def _written(model: Any, asked: Sequence[Entry], seed: int, varied: bool) -> list[str]:
    seeds = range(seed, seed + len(asked))
    if isinstance(model, QuatrainWriter):
        if not all(each.prompt for each in asked):
            raise UserError(f"{model.name} needs a vernacular for each poem, in a column so named.")
        # In the form of the poem that it will stand beside.
        orders = [
            commission(QuatrainRequest.of(text=e.prompt, form=form_of(e.poem) or "qijue", seed=n))
            for e, n in zip(asked, seeds if varied else [None] * len(asked), strict=True)
        ]
        return [written.poem for written in model.fulfil(orders)]
    orders = [
        model.order(StyleRequest.of(prompt=each.prompt, theme=each.theme, seed=number))
        for each, number in zip(asked, seeds, strict=True)
    ]
    return [composed.poem for composed in model.fulfil(orders)]


def _some[Thing](things: list[Thing], count: int, seed: int) -> list[Thing]:
    if len(things) <= count:
        return things
    note(f"Taking {count} of {len(things):,} at random. --count changes that.")
    return Random(seed).sample(things, count)
