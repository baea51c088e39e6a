"""The command line of an experiment script."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import typer

from shiyun.cli.output import Arguments, Json, Out, ReportFolder, print_json, print_table
from shiyun.core.errors import plain_exit

if TYPE_CHECKING:
    from shiyun.workflows.sweep import SweepResult


def run_sweep(
    task: str,
    base: dict[str, Any],
    space: dict[str, list[Any]],
    baseline: dict[str, Any] | None = None,
    about: str | None = None,
) -> None:
    """Try each combination in `space`, and any baseline, on `base` and the command line."""

    def command(arguments: Arguments = None, out: Out = None, json: Json = False) -> None:
        from shiyun.core.config import parse_settings
        from shiyun.workflows.sweep import plan_sweep, sweep

        settings = {**base, **parse_settings(arguments or [])}
        result = sweep(plan_sweep(task, space, settings, out, baseline))
        print_json(result) if json else show_sweep(result)

    _run(command, about)


def run_style_comparison(
    base: dict[str, Any], recipes: list[str], about: str | None = None
) -> None:
    """Train by each recipe, and report on them beside real poems."""

    def command(arguments: Arguments = None, out: ReportFolder = None, json: Json = False) -> None:
        from shiyun.core.config import parse_settings
        from shiyun.workflows.compare_style import compare_style

        report = compare_style(recipes, {**base, **parse_settings(arguments or [])}, out)
        print_json(report) if json else print(f"{report.markdown}\nIt is all in {report.folder}.")

    _run(command, about)


def _run(command: Callable[..., None], about: str | None) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(help=about)(command)
    with plain_exit():
        app()


def show_sweep(result: "SweepResult") -> None:
    print()
    print_table(result.ranking.rows())
    print("", *result.ranking.remarks(), result.promotion, sep="\n")
