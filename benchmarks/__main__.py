"""Shiyun beside the tools that a researcher would otherwise use. Run nothing else meanwhile."""

from importlib import import_module
from typing import Annotated

import typer

from benchmarks.race import Setting
from shiyun.cli.output import Json, Model, print_json
from shiyun.core.errors import UserError, plain_exit
from shiyun.core.progress import note

GROUPS = ("training", "decoding", "waits", "serving", "style", "sweeps", "workers", "learning")


def main(
    groups: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(GROUPS)}.")] = None,
    model: Model = "quatrain@champion",
    style: Model = "style@champion",
    profile: Annotated[str, typer.Option(help="The size to train at.")] = "quick",
    repeats: Annotated[int, typer.Option(min=1)] = 3,
    json: Json = False,
) -> None:
    if unknown := set(groups or ()) - set(GROUPS):
        raise UserError(f"There is no group {unknown.pop()}. The groups are {', '.join(GROUPS)}.")
    setting = Setting(model, style, profile, repeats)
    for group in groups or GROUPS:
        note(f"Measuring {group}")
        for row in import_module(f"benchmarks.{group}").measure(setting):
            print_json(row) if json else print(row, flush=True)


if __name__ == "__main__":
    with plain_exit():
        typer.run(main)
