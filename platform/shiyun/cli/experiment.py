"""The command line of an experiment script."""

from typing import TYPE_CHECKING, Any

import typer

from shiyun.cli.output import Arguments, Json, Out, print_json, print_table
from shiyun.core.errors import plain_exit

if TYPE_CHECKING:
    from shiyun.workflows.sweep import SweepResult


def run_sweep(
    task: str, base: dict[str, Any], space: dict[str, list[Any]], about: str | None = None
) -> None:
    """Try each combination in `space`, on `base` and whatever the command line sets."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.command(help=about)
    def command(arguments: Arguments = None, out: Out = None, json: Json = False) -> None:
        from shiyun.core.config import parse_settings
        from shiyun.workflows.sweep import plan_sweep, sweep

        result = sweep(plan_sweep(task, space, {**base, **parse_settings(arguments or [])}, out))
        print_json(result) if json else show_sweep(result)

    with plain_exit():
        app()


def show_sweep(result: "SweepResult") -> None:
    print()
    print_table(result.ranking.rows())
    print("", *result.ranking.remarks(), result.promotion, sep="\n")
