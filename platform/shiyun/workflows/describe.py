"""Describing a corpus of modern poems."""

from pathlib import Path
from typing import Any

from shiyun.core.files import atomically, require_vacant
from shiyun.corpora.cleaning import usable
from shiyun.corpora.free_verse import read_free_verse, romanian
from shiyun.corpora.splits import with_splits
from shiyun.corpora.tagged import as_dataset, describe


def describe_corpus(poems: Path | None, out: Path | None) -> dict[str, Any]:
    if out:
        require_vacant(out)
    dataset = as_dataset(with_splits(usable(poems, read_free_verse) or romanian()))
    if out:
        with atomically(out.absolute()) as draft:
            dataset.save_to_disk(draft)
    return describe(dataset)
