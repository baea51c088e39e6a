"""The commands, gathered."""

import typer

from shiyun.cli import data, models, scoring, services, training, writing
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
    services.up,
    services.status,
    services.down,
    training.train,
    writing.write,
    scoring.evaluate,
    scoring.score,
):
    app.command()(command)
app.add_typer(data.app, name="data")
app.add_typer(models.app, name="models")


def main() -> None:
    with plain_exit():
        app()
