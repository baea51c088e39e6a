"""`shiyun up`, `status`, `down` and `token`."""

from typing import Annotated, Any

import typer

from shiyun.cli.output import Json, Port, print_json


def up(
    port: Port = None,
    share: Annotated[
        bool, typer.Option("--share", help="Let other machines reach HTTP, by link or token.")
    ] = False,
    json: Json = False,
) -> None:
    """Start a local Ray head, the MLflow UI and the HTTP service."""
    from shiyun.workflows import services

    show_status(services.up(port, share), json)


def status(json: Json = False) -> None:
    """Show which services answer, and where."""
    from shiyun.workflows import services

    show_status(services.status(), json)


def down(json: Json = False) -> None:
    """Stop what `up` started, and nothing else."""
    from shiyun.workflows import services

    stopped = services.down()
    if json:
        print_json({"stopped": stopped})
    else:
        print(f"Stopped {', and '.join(stopped)}." if stopped else "Nothing was running.")


def token() -> None:
    """Print the token that the HTTP service asks of other machines."""
    from shiyun.core.access import service_token

    print(service_token())


def show_status(status: dict[str, Any], json: bool) -> None:
    if json:
        print_json(status)
        return
    models = ", ".join(dict.fromkeys(status["models"].values())) or "no model yet"
    for title, url, remark in (
        ("Studio", status["serve"], f" (serving {models})"),
        ("MLflow UI", status["mlflow"], ""),
        ("Metrics", status["metrics"], ""),
        ("Ray", status["ray"], f" (jobs run in {status['jobs_run_in']})"),
    ):
        print(f"{title:<10} {url + remark if url else 'down'}")
