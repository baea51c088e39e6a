"""The tags that say what made a run: the command, the code and the libraries."""

import shlex
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from shiyun.tracking.uri import without_secrets

COMMAND = "shiyun.command"

_LIBRARIES = ("shiyun", "torch", "ray", "mlflow", "sacrebleu", "transformers", "trl")


def provenance() -> dict[str, str]:
    tags = {f"version.{library}": version(library) for library in _LIBRARIES}
    # An installed copy may lie inside some other project's repository, so only a checkout is asked.
    checkout = Path(__file__).parents[3]
    if (checkout / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            commit = subprocess.check_output(describe, cwd=checkout, stderr=subprocess.DEVNULL)
            tags["mlflow.source.git.commit"] = commit.decode().strip()
    return tags | {COMMAND: command()}


def command() -> str:
    """What to type to do this again."""
    program, *arguments = sys.argv
    ours = Path(program).name == "shiyun" or Path(program).parent.name == "shiyun"
    words = ["shiyun"] if ours else ["python", program]
    return without_secrets(shlex.join(words + [each for each in arguments if each != "--resume"]))
