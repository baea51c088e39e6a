"""The rows of a `datasets` Dataset, by its name or from the folder that it was saved to."""

from pathlib import Path
from typing import Any

from shiyun.core.config import HUB
from shiyun.core.errors import UserError

_SAVED_FILES = ("state.json", "dataset_dict.json")


def is_dataset(path: Path) -> bool:
    return str(path).startswith(HUB) or any((path / name).is_file() for name in _SAVED_FILES)


def dataset_rows(path: Path) -> list[dict[str, Any]]:
    """`hf:owner/name` is its `train` split, and `hf:owner/name:test` another."""
    import datasets

    name, _, split = str(path).removeprefix(HUB).partition(":")
    datasets.disable_progress_bars()
    try:
        if str(path).startswith(HUB):
            return list(datasets.load_dataset(name, split=split or "train").to_list())
        saved = datasets.load_from_disk(path)
        return list((saved["train"] if isinstance(saved, dict) else saved).to_list())
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise UserError(f"Could not open the dataset {path} ({cause}).") from None
