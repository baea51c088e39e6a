"""`shiyun models`."""

from pathlib import Path
from typing import Annotated

import typer

from shiyun.cli.output import Json, print_json, print_table
from shiyun.core.errors import UserError

app = typer.Typer(help="The registry of trained models.", no_args_is_help=True)


@app.command("list")
def list_models(json: Json = False) -> None:
    """List every version, and mark the champions."""
    from shiyun.tracking.registry import list_versions

    versions = list_versions()
    if json:
        print_json(versions)
    elif not versions:
        print("There is no model yet. `shiyun train quatrain` makes one.")
    else:
        rows = [
            [
                each["model"],
                "champion" if each["champion"] else "",
                each["created"],
                ", ".join(f"{name} {value}" for name, value in sorted(each["tags"].items())),
            ]
            for each in versions
        ]
        print_table([["model", "alias", "created", "when validated"], *rows])


@app.command()
def promote(
    model: Annotated[str, typer.Argument(help="A version, such as quatrain@2.")],
    force: Annotated[bool, typer.Option("--force", help="Even if it scores worse.")] = False,
    json: Json = False,
) -> None:
    """Make a version the champion, if it loads and beats the present one."""
    from shiyun.tracking.registry import resolve
    from shiyun.workflows.promote import promote

    promotion = promote(resolve(model), force)
    if not promotion.promoted:
        raise UserError(str(promotion))
    print_json(promotion) if json else print(promotion)


@app.command()
def rollback(name: Annotated[str, typer.Argument()] = "quatrain", json: Json = False) -> None:
    """Give the title back to the champion before this one."""
    from shiyun.tracking.registry import roll_back

    version = roll_back(name)
    print_json({"model": str(version)}) if json else print(f"{version} is the champion again.")


@app.command()
def export(
    model: Annotated[str, typer.Argument(help="Such as quatrain@champion.")],
    folder: Annotated[Path, typer.Argument(help="A new folder.")],
    json: Json = False,
) -> None:
    """Copy a model to a folder, which `--model` takes on any machine."""
    from shiyun.workflows.loading import locate_model
    from shiyun.workflows.promote import copy_model

    name, source = locate_model(model)
    copy_model(source, folder)
    print_json({"model": name, "folder": str(folder)}) if json else print(f"{name} is in {folder}.")
