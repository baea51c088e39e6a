"""Where state lives, and how files are read and written safely."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import charset_normalizer
import platformdirs

from shiyun.core.errors import UserError


def home() -> Path:
    """The folder that holds corpora, the MLflow store and models."""
    chosen = os.environ.get("SHIYUN_HOME") or platformdirs.user_data_dir("shiyun")
    return Path(chosen).expanduser().resolve()


def state_folder(name: str) -> Path:
    folder = home() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `target` only once it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
        draft = Path(scratch) / target.name
        yield draft
        draft.replace(target)


def require_vacant(folder: Path) -> None:
    """Refuse an output folder that holds anything, before any work is spent on filling it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists and is not empty. Choose a new folder.")


def report_folder(chosen: Path | None, name: str) -> Path:
    """Where a report will go: the user's new folder, or else a new one in Shiyun's home."""
    folder = chosen or state_folder("reports") / f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}"
    require_vacant(folder)
    return folder.absolute()


def read_text(path: Path) -> str:
    """A user's text file, in any of the encodings that Chinese is usually saved in."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    text = charset_normalizer.from_path(
        path, cp_isolation=["utf_8", "gb18030", "utf_16"], threshold=1.0
    ).best()
    if text is None:
        raise UserError(f"{path} is not text in UTF-8, GBK or UTF-16.")
    return str(text)
