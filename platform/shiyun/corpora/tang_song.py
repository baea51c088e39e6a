"""The Tang and Song quatrains of chinese-poetry (MIT)."""

import json
import re
import shutil
import subprocess
import tarfile
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from shiyun.core.files import atomically, state_folder
from shiyun.core.model_folder import file_sha256
from shiyun.core.progress import note, progress
from shiyun.corpora.bundled import bundled_records
from shiyun.corpora.cleaning import Cleaned, Pair, UnusableError, as_pair, as_quatrain, clean
from shiyun.corpora.download import Source, fetch, mirror
from shiyun.text.prosody import keeps_tones, rhymes

SOURCE = Source(
    title="the Tang and Song poems",
    repository="chinese-poetry/chinese-poetry",
    commit="99ebbef7e1345c0985c44b9fd96a3f9e776f117b",
    sha256={
        f"全唐诗/{file['name']}": file["sha256"] for file in bundled_records("tang_song.jsonl")
    },
)
NPM_PACKAGE = "chinese-poetry@2.0.1"
NPM_SHA256 = "25b549e46919c3a0569db6b68ddc96956b04a484ea4518ad2bbd4f137e307e86"
NPM_BYTES = 85_464_664

# Raise this when cleaning or folding changes, so that no stale cache is read.
CLEANING_VERSION = 1

_LOOSE_COUPLETS = re.compile(r"句(\s|$)")
_BUDDHIST_VERSE = re.compile("[偈頌颂]")


@dataclass(frozen=True)
class TangSong:
    quatrains: Cleaned[str]
    # The bundled paraphrases, joined to their poems.
    valid: list[Pair]
    test: list[Pair]


def tang_song() -> TangSong:
    """Downloaded and cleaned on first use, then read from the cache."""
    stored = _cached("quatrains", _build_quatrains)
    return TangSong(
        Cleaned(stored["kept"], Counter(stored["dropped"])),
        valid=[Pair(*pair) for pair in stored["valid"]],
        test=[Pair(*pair) for pair in stored["test"]],
    )


def regulated_halves() -> list[str]:
    """Each half of the eight-line regulated poems (律诗), which has a quatrain's form and metre."""
    return list(_cached("regulated", _build_halves))


def _cached(name: str, build: Callable[[], Any]) -> Any:
    cache = state_folder("corpora") / f"{name}-{SOURCE.commit[:8]}-{CLEANING_VERSION}.json"
    with FileLock(state_folder("locks") / "tang-song.lock"):
        if not cache.exists():
            with atomically(cache) as draft:
                draft.write_text(json.dumps(build(), ensure_ascii=False), encoding="utf-8")
    return json.loads(cache.read_bytes())


def _titled_texts(lengths: Container[int]) -> dict[str, tuple[str, str]]:
    """The title and text of each poem of one of these lengths, by its id."""
    if _prefers_npm():
        _fill_cache_from_npm()
    return {
        poem["id"]: (poem["title"], text)
        for file in fetch(SOURCE)
        for poem in json.loads(file.read_bytes())
        if len(text := "".join(poem["paragraphs"])) in lengths
    }


def _build_halves() -> list[str]:
    halves = [
        (title, half)
        for title, text in _titled_texts((48, 64)).values()
        for half in (text[: len(text) // 2], text[len(text) // 2 :])
    ]
    cleaned = clean(halves, _as_regular_quatrain).kept
    return [half for half in cleaned if rhymes(half) and keeps_tones(half)]


def _build_quatrains() -> dict[str, Any]:
    poems = _titled_texts((24, 32))
    quatrains = clean(poems.values(), _as_regular_quatrain)
    pairs: dict[str, list[Pair]] = {"valid": [], "test": []}
    for row in bundled_records("paraphrases.jsonl"):
        pairs[row["split"]].append(as_pair(row["vernacular"], poems[row["poem_id"]][1]))
    return {"kept": quatrains.kept, "dropped": quatrains.dropped, **pairs}


def _as_regular_quatrain(titled: tuple[str, str]) -> list[str]:
    title, text = titled
    if _LOOSE_COUPLETS.match(title):
        raise UnusableError("loose couplets")
    if _BUDDHIST_VERSE.search(title):
        raise UnusableError("Buddhist verse")
    return [as_quatrain(text)]


def _prefers_npm() -> bool:
    """npm goes through the user's own registry, so it works where GitHub does not."""
    if all(SOURCE.cached(path).exists() for path in SOURCE.sha256) or not shutil.which("npm"):
        return False
    # A mirror stands in for GitHub, but a mirror folder may hold other sources only.
    folder = Path(mirror() or "").expanduser()
    return not mirror() or (folder.is_dir() and not (folder / SOURCE.repository).exists())


def _fill_cache_from_npm() -> None:
    """Unpack the makers' own package where `fetch` looks, which then checks every file."""
    wanted = {f"package/dist/quantangshi/{Path(path).name}": path for path in SOURCE.sha256}
    with tempfile.TemporaryDirectory() as scratch:
        archive = _npm_pack(Path(scratch))
        if archive is None or file_sha256(archive) != NPM_SHA256:
            note(f"npm could not give {NPM_PACKAGE}. Trying {mirror() or 'GitHub'}.")
            return
        with tarfile.open(archive, "r|gz") as package:
            for member in package:
                if member.name in wanted and (content := package.extractfile(member)):
                    with atomically(SOURCE.cached(wanted[member.name])) as draft:
                        draft.write_bytes(content.read())


def _npm_pack(folder: Path) -> Path | None:
    # npm reports no progress, but a cache of its own can be watched filling.
    command = ["npm", "pack", NPM_PACKAGE, "--cache=cache", "--ignore-scripts", "--fetch-retries=1"]
    command.append("--no-update-notifier")
    with progress(f"Downloading {SOURCE.title} ({NPM_BYTES / 1e6:.0f} MB) with npm") as advance:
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
