"""Applying a journal's entries to MLflow. One that is applied twice adds no run or point."""

from typing import Any

from mlflow.entities import Metric, Param, RunTag

from shiyun.tracking.journal import Journal
from shiyun.tracking.store import client

PARENT = "mlflow.parentRunId"
_KEY = "shiyun.key"


def mlflow_id(journal: Journal, key: str) -> Any:
    """A run has a key of our own from the start, and MLflow's id once MLflow has heard of it."""
    return journal.recall(f"id {key}")


def apply(journal: Journal, entry: dict[str, Any]) -> None:
    store, run_id = client(), mlflow_id(journal, entry["run"])
    match entry:
        case {"open": name}:
            _open(journal, name, entry)
        case {"metrics": metrics, "time": time, "step": step}:
            store.log_batch(run_id, [Metric(key, metrics[key], time, step) for key in metrics])
        case {"table": columns, "name": name}:
            store.log_table(run_id, columns, name)
        case {"folder": folder, "name": name}:
            store.log_artifacts(run_id, folder, name)
        case {"tag": name, "value": value}:
            store.set_tag(run_id, name, value)
        case {"end": status, "time": time}:
            store.set_terminated(run_id, status, time)


def _open(journal: Journal, name: str, entry: dict[str, Any]) -> None:
    store, key, experiment = client(), entry["run"], entry["experiment"]
    tags = entry["tags"] | {_KEY: key}
    if entry["parent"]:
        tags[PARENT] = mlflow_id(journal, entry["parent"])
    if earlier := store.search_runs([experiment], f"tags.`{_KEY}` = '{key}'"):
        run = earlier[0]
        store.update_run(run.info.run_id, "RUNNING")
        store.log_batch(run.info.run_id, tags=[RunTag(*tag) for tag in tags.items()])
        if "cause" in run.data.tags:
            store.delete_tag(run.info.run_id, "cause")
    else:
        run = store.create_run(experiment, entry["time"], tags, name)
    journal.remember(f"id {key}", run.info.run_id)
    fresh = {name: value for name, value in entry["params"].items() if name not in run.data.params}
    store.log_batch(run.info.run_id, params=[Param(*param) for param in fresh.items()])
