"""Scoring a model on pairs. It needs no Ray."""

from pathlib import Path
from typing import Any

from shiyun.core.errors import UserError
from shiyun.corpora.cleaning import usable
from shiyun.corpora.tang_song import tang_song
from shiyun.corpora.user_files import read_pairs
from shiyun.quatrain import evaluation
from shiyun.workflows.loading import load_model


def evaluate(model: str, file: Path | None, form: str | None, plain: bool) -> dict[str, Any]:
    """On a file's pairs, or on the test half of the bundled paraphrases."""
    pairs, writer = usable(file, read_pairs), load_model(model, "quatrain")
    pairs = [pair for pair in pairs or tang_song().test if form in (None, pair.form)]
    if not pairs:
        raise UserError(f"None of the pairs has the form {form!r}. The forms are qijue and wujue.")
    source = str(file) if file else "the bundled test paraphrases (model-written)"
    return {"source": source, **evaluation.evaluate(writer, pairs, plain)}
