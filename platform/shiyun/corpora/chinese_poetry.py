"""The files of chinese-poetry (MIT), from its makers' npm package or else from GitHub."""

import shutil
import subprocess
import tarfile
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shiyun.core.files import atomically
from shiyun.core.model_folder import file_sha256
from shiyun.core.progress import note, progress
from shiyun.corpora.bundled import bundled_records
from shiyun.corpora.download import Source, fetch, mirror

POEMS = Source(
    title="the Tang and Song poems",
    repository="chinese-poetry/chinese-poetry",
    commit="99ebbef7e1345c0985c44b9fd96a3f9e776f117b",
    sha256={
        f"全唐诗/{file['name']}": file["sha256"] for file in bundled_records("tang_song.jsonl")
    },
)
CI = replace(
    POEMS,
    title="the Song ci",
    sha256={
        "宋词/宋词三百首.json": "ca5d74f7fdb9d5a6acc22a7c8b4395228cad4bb8be53df44c19ba83ab6983b20"
    },
)
NPM_PACKAGE = "chinese-poetry@2.0.1"
NPM_SHA256 = "25b549e46919c3a0569db6b68ddc96956b04a484ea4518ad2bbd4f137e307e86"
NPM_BYTES = 85_464_664
_NPM_FOLDERS = {"全唐诗": "package/dist/quantangshi", "宋词": "package/dist/songci"}


def files_of(source: Source) -> list[Path]:
    if prefers_npm(source):
        _fill_cache_from_npm()
    return fetch(source)


def prefers_npm(source: Source) -> bool:
    """npm goes through the user's own registry, so it works where GitHub does not."""
    if source.is_cached or not shutil.which("npm"):
        return False
    # A mirror stands in for GitHub, but a mirror folder may hold other sources only.
    folder = Path(mirror() or "").expanduser()
    return not mirror() or (folder.is_dir() and not (folder / POEMS.repository).exists())


def _fill_cache_from_npm() -> None:
    """Unpack the makers' own package where `fetch` looks, which then checks every file."""
    wanted = {
        f"{_NPM_FOLDERS[Path(path).parent.name]}/{Path(path).name}": path
        for path in (*POEMS.sha256, *CI.sha256)
    }
    with tempfile.TemporaryDirectory() as scratch:
        archive = _npm_pack(Path(scratch))
        if archive is None or file_sha256(archive) != NPM_SHA256:
            note(f"npm could not give {NPM_PACKAGE}. Trying {mirror() or 'GitHub'}.")
            return
        with tarfile.open(archive, "r|gz") as package:
            for member in package:
                if member.name in wanted and (content := package.extractfile(member)):
                    with atomically(POEMS.cached(wanted[member.name])) as draft:
                        draft.write_bytes(content.read())


def _npm_pack(folder: Path) -> Path | None:
    # npm reports no progress, but a cache of its own can be watched filling.
    command = ["npm", "pack", NPM_PACKAGE, "--cache=cache", "--ignore-scripts", "--fetch-retries=1"]
    command.append("--no-update-notifier")
    with progress(f"Downloading {POEMS.title} ({NPM_BYTES / 1e6:.0f} MB) with npm") as advance:
        npm = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
        )
        try:
            while npm.poll() is None:
                time.sleep(0.2)
                with suppress(FileNotFoundError):  # npm moves files as it works
                    size = sum(file.stat().st_size for file in folder.glob("cache/**/*"))
                    advance(min(size / NPM_BYTES, 1))
        finally:
            npm.kill()
            npm.wait()
    return next(folder.glob("*.tgz"), None)
