"""`shiyun study`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from shiyun.cli.output import Json, ReportFolder, print_json, print_table

app = typer.Typer(help="Blind human studies.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The study's name.")]
Design = Literal["pairwise", "quatrain", "style", "turing"]


@app.command()
def create(
    name: Name,
    design: Annotated[Design, typer.Option(help="See docs/studies.md.")] = "pairwise",
    model: Annotated[list[str] | None, typer.Option(help="A model to judge. Repeat it.")] = None,
    poems: Annotated[list[str] | None, typer.Option(help="A system's poems: [NAME=]FILE.")] = None,
    human: Annotated[Path | None, typer.Option(help="Poems that people wrote.")] = None,
    inputs: Annotated[Path | None, typer.Option(help="What the models write from.")] = None,
    raters: Annotated[
        list[str] | None, typer.Option(help="A count or a name, and any group: 15:expert.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=1000, help="Poems of each system.")] = 20,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="For the choice of poems.")] = 0,
    note: Annotated[str, typer.Option(help="Shown to raters, such as the style's name.")] = "",
    json: Json = False,
) -> None:
    """Make a study, and print a private link for each rater."""
    from shiyun.workflows.study import create_study

    create_study(
        name,
        design,
        models=model or [],
        poems=poems or [],
        human=human,
        inputs=inputs,
        raters=raters or ["5"],
        count=count,
        seed=seed,
        note=note,
    )
    links(name, json)


@app.command()
def links(name: Name, json: Json = False) -> None:
    """Print the raters' links."""
    from shiyun.workflows.study import links

    rows = links(name)
    if json:
        print_json({"study": name, "raters": rows})
    else:
        print_table([["rater", "group", "link"], *(list(row.values()) for row in rows)])


@app.command("list")
def list_studies(json: Json = False) -> None:
    """List the studies."""
    from shiyun.studies.store import designs

    print_json(designs()) if json else print_table([("study", "design"), *designs().items()])


@app.command()
def report(name: Name, out: ReportFolder = None, json: Json = False) -> None:
    """Work out what the answers show, and log it to MLflow."""
    from shiyun.workflows.study_report import report_study

    found, folder = report_study(name, out)
    if json:
        print_json(vars(found) | {"folder": folder})
        return
    print(found.summary)
    for table in found.tables.values():
        print(f"\n{table.title}")
        print_table(table.cells())
        print(*table.notes, sep="\n", end="\n" * bool(table.notes))
    print(f"\nThe report is in {folder}.")


@app.command()
def export(name: Name, out: ReportFolder = None, json: Json = False) -> None:
    """Write the answers as CSV, and as preference pairs."""
    from shiyun.workflows.study import export_study

    files = export_study(name, out)
    print_json({"files": files}) if json else print(*files, sep="\n")


@app.command("import")
def import_answers(
    name: Name,
    file: Annotated[Path, typer.Argument(help="With the columns that `export` writes.")],
    design: Annotated[Design | None, typer.Option(help="If the study is new.")] = None,
    json: Json = False,
) -> None:
    """Add answers that were gathered elsewhere."""
    from shiyun.workflows.study import import_answers

    counts = import_answers(name, file, design)
    shown = "{added} answers added, and {already_there} were there already.".format(**counts)
    print_json(counts) if json else print(shown)


@app.command()
def reliability(
    file: Annotated[Path, typer.Argument(help="A CSV of cases by items.")], json: Json = False
) -> None:
    """Give Cronbach's α and McDonald's ω for any table of ratings."""
    from shiyun.core.tables import figure
    from shiyun.studies.exchange import read_cases
    from shiyun.studies.reliability import reliability

    found = reliability(read_cases(file))
    if json:
        print_json(found)
    else:
        print(f"{found.cases} cases (rows) by {found.items} items (columns). {found.note or ''}")
        print(f"α = {figure(found.alpha)}, ω = {figure(found.omega)}")
