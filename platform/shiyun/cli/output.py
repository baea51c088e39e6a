"""What commands print on standard output, and the options that they share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_MODEL = "quatrain@champion"

Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Model = Annotated[str, typer.Option(help="A model folder, or a registry name.")]
Out = Annotated[Path | None, typer.Option(help="Also copy the model to this new folder.")]
ReportFolder = Annotated[Path | None, typer.Option(help="A new folder for the report.")]
Resume = Annotated[bool, typer.Option("--resume", help="Finish the run that was cut short.")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="For HTTP. 8000 by default.")]
Arguments = Annotated[
    list[str] | None,
    typer.Argument(metavar="[CONFIG.yaml] [KEY=VALUE]...", help="See docs/configuration.md."),
]


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, default=_plain), flush=True)


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else vars(value)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header. No cell is ever cut to fit."""
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["─" * width for width in widths], *rows[1:]]:
        print("  ".join(map(set_cell_size, row, widths, strict=True)).rstrip())
