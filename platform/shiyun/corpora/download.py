"""Pinned, checksummed files from GitHub or a mirror of it, each downloaded once."""

import logging
import os
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pooch

from shiyun.core.errors import UserError
from shiyun.core.files import state_folder
from shiyun.core.progress import progress

GITHUB = "https://raw.githubusercontent.com"
PARALLEL_DOWNLOADS = 8


@dataclass(frozen=True)
class Source:
    title: str
    repository: str
    commit: str
    sha256: Mapping[str, str]  # by path in the repository

    @property
    def is_cached(self) -> bool:
        return all(self.cached(path).exists() for path in self.sha256)

    def cached(self, path: str) -> Path:
        return state_folder("downloads") / self.repository / self.commit / path


def mirror() -> str | None:
    return os.environ.get("SHIYUN_MIRROR") or None


def fetch(source: Source) -> list[Path]:
    """The source's files. Each is kept once it is whole, so an interrupted fetch carries on."""
    pooch.get_logger().setLevel(logging.ERROR)
    wanted = [path for path in source.sha256 if not source.cached(path).exists()]
    if wanted:
        pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        with progress(f"Downloading {source.title}") as advance, pool:
            # `map` cancels the downloads still waiting when one fails or is interrupted.
            for count, _ in enumerate(pool.map(lambda path: _fetch_file(source, path), wanted)):
                advance((count + 1) / len(wanted))
    return [_fetch_file(source, path) for path in source.sha256]


def _fetch_file(source: Source, path: str) -> Path:
    origin = (mirror() or GITHUB).rstrip("/")
    remote = origin.startswith(("http://", "https://"))
    location = f"{origin}/{source.repository}/{source.commit}/{quote(path) if remote else path}"
    target = source.cached(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(
            location,
            known_hash=f"sha256:{source.sha256[path]}",
            fname=target.name,
            path=target.parent,
            downloader=pooch.HTTPDownloader(timeout=30, chunk_size=1 << 16) if remote else _copy,
        )
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
        raise UserError(
            f"Could not get {source.title}: {location} failed ({cause}). Check the connection, "
            "or set SHIYUN_MIRROR to a folder or URL laid out as owner/repo/commit/path."
        ) from None
    return target


def _copy(location: str, output_file: str, _: object) -> None:
    shutil.copyfile(Path(location).expanduser(), output_file)
