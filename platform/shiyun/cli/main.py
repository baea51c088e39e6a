"""The commands, gathered."""

import typer

from shiyun.cli import data, models, scoring, services, setup, study, training, writing
from shiyun.core.errors import plain_exit

app = typer.Typer(
    help="Shiyun (诗云): train, compare and serve Chinese poetry models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    training.quickstart,
    setup.init,
    setup.doctor,
    services.up,
    services.status,
    services.down,
    services.token,
    training.train,
    training.sweep,
    training.report,
    writing.write,
    writing.compose,
    scoring.evaluate,
    scoring.score,
    scoring.imagery,
):
    app.command()(command)
app.add_typer(data.app, name="data")
app.add_typer(models.app, name="models")
app.add_typer(study.app, name="study")


def main() -> None:
    with plain_exit():
        app()
