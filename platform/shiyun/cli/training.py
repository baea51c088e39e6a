"""`shiyun quickstart`, `train`, `sweep` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from shiyun.cli.experiment import answer, show_sweep
from shiyun.cli.output import Arguments, Json, Out, Port, ReportFolder, Resume, print_json
from shiyun.cli.services import show_status

_NEXT_STEPS = """
See the sweep at {mlflow}{page}
Write poems in your browser at {serve}

Try next (in a checkout, after `source .venv/bin/activate`; elsewhere, after `shiyun init`):
  shiyun write 雨停了，月亮从山后升起来，照着空无一人的小桥。 --explain
  curl {serve}/v1/quatrains -H 'Content-Type: application/json' \\
       -d '{{"text": "春天来了，燕子飞回旧时的屋檐。"}}'
  ray job submit experiments/sweep_padding.py seed=1   # the same sweep, as a Ray job
  shiyun train quatrain profile=desk                   # better poems, in 40 to 90 minutes
  ray job submit experiments/sweep_beta.py             # free verse in a style
  shiyun down                                          # stop the services"""


def quickstart(
    arguments: Arguments = None, port: Port = None, resume: Resume = False, json: Json = False
) -> None:
    """Sweep the padding schemas, serve the winner and print some of its poems."""
    from shiyun.core.config import parse_settings
    from shiyun.workflows.quickstart import quickstart

    result = quickstart(parse_settings(arguments or []), port, resume)
    if json:
        print_json(result)
        return
    show_sweep(result.sweep)
    for reply in result.poems:
        print(f"\n{reply['text']}\n  → {reply['poem']}")
    print()
    show_status(result.status, json=False)
    print(_NEXT_STEPS.format(page=result.sweep.page, **result.status))


def train(
    task: Annotated[str, typer.Argument(help="quatrain or style")],
    arguments: Arguments = None,
    out: Out = None,
    resume: Resume = False,
    json: Json = False,
) -> None:
    """Train one tracked run. It becomes the champion if it beats the present one."""
    from shiyun.core.config import parse_settings
    from shiyun.workflows.train import train

    result = train(task, parse_settings(arguments or []), out, resume)
    cards = {split: card for split, card in result.scores if card}
    if json:
        metrics = {split: card.metrics for split, card in cards.items()}
        print_json({"run_id": result.run_id, **vars(result.promotion), **metrics})
        return
    for split, card in cards.items():
        figures = (f"{name} {card.metrics[name]:.1f}" for name in (card.measure, "perplexity"))
        print(f"{split}: {', '.join(figures)}")
    print(result.promotion)


def sweep(
    file: Annotated[Path, typer.Argument(help="A task and a space, in YAML: see docs/sweeps.md.")],
    arguments: Arguments = None,
    out: Out = None,
    report: ReportFolder = None,
    resume: Resume = False,
    json: Json = False,
) -> None:
    """Search any config keys, over a grid or with Optuna and ASHA."""
    from shiyun.workflows.question import read_question

    question = read_question(file)
    title = file.stem if question.arms else None
    answer(question, title, arguments, json, out=out, report=report, resume=resume)


def report(
    run: Annotated[str, typer.Argument(help="A run's id, the start of it, or its name.")],
    out: ReportFolder = None,
    json: Json = False,
) -> None:
    """Export a run: its report, outputs, curves, config, splits, versions and command."""
    from shiyun.workflows.report import export_report

    run_id, folder = export_report(run, out)
    print_json({"run_id": run_id, "folder": folder}) if json else print(f"It is in {folder}.")
