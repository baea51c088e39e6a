"""`shiyun init` and `shiyun doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from shiyun.cli.output import Json, print_json


def init(folder: Annotated[Path, typer.Argument()] = Path(), json: Json = False) -> None:
    """Write the experiment scripts, the Serve config and cluster.yaml into a folder."""
    from shiyun.workflows.init import init

    done = init(folder)
    if json:
        print_json(done)
        return
    for what, names in done.items():
        for name in names:
            print(f"{what:<8} {folder / name}")


def doctor(json: Json = False) -> None:
    """Say what is wrong with this set-up, if anything is."""
    from shiyun.workflows.doctor import examine

    well = True
    for finding in examine():
        well &= finding.ok
        line = f"{'✓' if finding.ok else '✗'} {finding.subject:<10} {finding.message}"
        print_json(finding) if json else print(line, flush=True)
    raise typer.Exit(0 if well else 1)
