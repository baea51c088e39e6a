"""The training benchmark as a folder, for an offline machine with only torch and transformers."""

import ast
import pickle
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

import shiyun
from benchmarks.training import corpus_for
from shiyun.core.errors import plain_exit
from shiyun.core.files import atomically, require_vacant

_WHEELS = ("charset-normalizer", "opencc", "platformdirs", "pooch", "pydantic", "rich")
_MAIN = """\
import pickle, sys
from pathlib import Path
from benchmarks.training import compare

if __name__ == "__main__":
    profile, corpus = pickle.loads(Path(sys.argv[0], "prepared.pickle").read_bytes())
    for row in compare(profile, corpus, repeats=3):
        print(row, flush=True)
"""


def main(
    folder: Path,
    profile: Annotated[str, typer.Option(help="The size to train at.")] = "full",
    python: Annotated[str, typer.Option(help="The other machine's version, from 3.12.")] = "3.12",
) -> None:
    """Copy FOLDER to a machine with this one's system and processor, and run `python FOLDER`."""
    require_vacant(folder)
    with atomically(folder) as draft:
        _install(draft, _WHEELS, "--python-version", python, "--only-binary", ":all:")
        _install(draft, ("jieba",))  # which has no wheel
        for models in ("analyse", "lac_small", "posseg"):  # 30 MB, and only its words are read
            shutil.rmtree(draft / "jieba" / models)
        for package in (Path(shiyun.__file__).parent, Path(__file__).parent):
            shutil.copytree(package, draft / package.name)
            _rewrite_for_older_python(draft / package.name)
        (draft / "prepared.pickle").write_bytes(pickle.dumps((profile, corpus_for(profile))))
        (draft / "__main__.py").write_text(_MAIN)


def _install(folder: Path, names: tuple[str, ...], *options: str) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", f"--target={folder}"]
    subprocess.run([*pip, *options, *(f"{name}=={version(name)}" for name in names)], check=True)


def _rewrite_for_older_python(package: Path) -> None:
    """GPU images lag behind. Before 3.14, annotations are not lazy and `except` needs brackets."""
    for file in package.rglob("*.py"):
        bracketed = ast.unparse(ast.parse(file.read_bytes()))
        file.write_text(f"from __future__ import annotations\n{bracketed}", "utf-8")


if __name__ == "__main__":
    with plain_exit():
        typer.run(main)
