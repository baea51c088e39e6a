"""The command line of an experiment script."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shiyun.cli.output import (
    Arguments,
    Json,
    Out,
    ReportFolder,
    Resume,
    print_json,
    print_table,
)
from shiyun.core.errors import plain_exit

if TYPE_CHECKING:
    from shiyun.workflows.question import Question
    from shiyun.workflows.sweep import SweepResult


def run_sweep(
    task: str,
    base: dict[str, Any],
    space: dict[str, Any] | Callable[[Any], dict[str, Any]],
    baseline: dict[str, Any] | None = None,
    about: str | None = None,
    **search: Any,
) -> None:
    """Try `space`, and any baseline, on `base` and the command line, and promote the best.

    `search` may give `trials`, `metric` and `goal`: see docs/sweeps.md.
    """
    _ask(None, task=task, base=base, space=space, baseline=baseline, about=about, **search)


def run_comparison(
    task: str, base: dict[str, Any], arms: dict[str, dict[str, Any]], about: str | None = None
) -> None:
    """Train each named arm to its end, and report. `against` names the arm to set one against."""
    stated = {
        name: {
            "against": arm.get("against"),
            "settings": {k: arm[k] for k in arm if k != "against"},
        }
        for name, arm in arms.items()
    }
    _ask(Path(sys.argv[0]).stem, task=task, base=base, arms=stated, about=about)


def run_style_comparison(
    base: dict[str, Any], recipes: list[str], about: str | None = None
) -> None:
    """Train by each recipe, and report on them beside real poems."""

    def command(
        arguments: Arguments = None,
        out: ReportFolder = None,
        resume: Resume = False,
        json: Json = False,
    ) -> None:
        from shiyun.core.config import parse_settings
        from shiyun.workflows.compare_style import compare_style

        report = compare_style(recipes, {**base, **parse_settings(arguments or [])}, out, resume)
        _show_report(report, json)

    _run(command, about)


def run_literature_forms(about: str | None = None) -> None:
    def command(
        arguments: Arguments = None,
        model: Annotated[str | None, typer.Option(help="The champion by default.")] = None,
        report: ReportFolder = None,
        resume: Resume = False,
        json: Json = False,
    ) -> None:
        from shiyun.core.config import parse_settings
        from shiyun.workflows.literature import from_literature

        _show_report(from_literature(model, parse_settings(arguments or []), report, resume), json)

    _run(command, about)


def answer(
    question: Question, title: str | None, arguments: Arguments, json: bool, **options: Any
) -> None:
    from shiyun.core.config import parse_settings
    from shiyun.workflows.plan import plan

    planned = plan(question, parse_settings(arguments or []), **options)
    # Imported once the settings have passed: Ray and MLflow take seconds to load.
    from shiyun.workflows.sweep import sweep

    result = sweep(planned, title)
    print_json(result) if json else show_sweep(result)


def show_sweep(result: SweepResult) -> None:
    print()
    print_table(result.ranking.rows())
    print("", *result.ranking.remarks(), *filter(None, [result.promotion]), sep="\n")
    print(f"The report is {result.report / 'report.md'}.")
    print(f"`shiyun report {result.run_id[:8]}` exports it with every trial.")


def _ask(title: str | None, **asked: Any) -> None:
    def command(
        arguments: Arguments = None,
        out: Out = None,
        report: ReportFolder = None,
        resume: Resume = False,
        json: Json = False,
    ) -> None:
        from shiyun.workflows.question import Question

        answer(Question.of(**asked), title, arguments, json, out=out, report=report, resume=resume)

    _run(command, asked["about"])


def _show_report(report: Any, json: bool) -> None:
    print_json(report) if json else print(f"{report.markdown}\nIt is all in {report.folder}.")


def _run(command: Callable[..., None], about: str | None) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(help=about)(command)
    with plain_exit():
        app()
