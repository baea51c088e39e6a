"""`shiyun up`, `status` and `down`."""

from typing import Any

from shiyun.cli.output import Json, Port, print_json


def up(port: Port = None, json: Json = False) -> None:
    """Start a local Ray head, the MLflow UI and the HTTP service."""
    from shiyun.workflows import services

    show_status(services.up(port), json)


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


def show_status(status: dict[str, Any], json: bool) -> None:
    if json:
        print_json(status)
        return
    models = ", ".join(dict.fromkeys(status["models"].values())) or "no model yet"
    for title, url, remark in (
        ("HTTP API", status["serve"], f" (serving {models})"),
        ("MLflow UI", status["mlflow"], ""),
        ("Ray", status["ray"], f" (jobs run in {status['jobs_run_in']})"),
    ):
        print(f"{title:<10} {url + remark if url else 'down'}")
