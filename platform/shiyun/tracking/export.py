"""A run and its trials as a folder, for readers who have no MLflow."""

import json
from pathlib import Path

from mlflow.entities import Run

from shiyun.core.errors import NotFoundError
from shiyun.core.files import atomically
from shiyun.core.tables import write_csv
from shiyun.tracking.entries import PARENT
from shiyun.tracking.provenance import COMMAND
from shiyun.tracking.registry import MODEL_ARTIFACT
from shiyun.tracking.runs import metric_name
from shiyun.tracking.store import client, plain_errors

_MOST_RUNS = 10_000


@plain_errors()
def find_run(wanted: str) -> Run:
    """By its id or the start of that, or else the latest of that name."""
    experiments = [experiment.experiment_id for experiment in client().search_experiments()]
    runs = client().search_runs(experiments, max_results=_MOST_RUNS)
    found = [run for run in runs if run.info.run_id.startswith(wanted)]
    if len(found) > 1:
        raise NotFoundError(
            f"{len(found)} runs have an id that starts {wanted!r}. Give more of it."
        )
    if found := found or [run for run in runs if run.info.run_name == wanted]:
        return found[0]
    raise NotFoundError(f"There is no run with the id or name {wanted!r}.")


@plain_errors()
def export_run(run: Run, folder: Path) -> None:
    children = client().search_runs(
        [run.info.experiment_id],
        f"tags.`{PARENT}` = '{run.info.run_id}'",
        max_results=_MOST_RUNS,
        order_by=["start_time"],
    )
    with atomically(folder) as draft:
        _write(run, draft)
        for number, child in enumerate(children, 1):
            _write(child, draft / "trials" / f"{number:02}-{metric_name(child.info.run_name)}")


def _write(run: Run, folder: Path) -> None:
    store, run_id, tags = client(), run.info.run_id, run.data.tags
    folder.mkdir(parents=True)
    for artifact in store.list_artifacts(run_id):
        if artifact.path != MODEL_ARTIFACT:
            store.download_artifacts(run_id, artifact.path, str(folder))
    record = {
        "name": run.info.run_name,
        "id": run_id,
        "status": run.info.status,
        "cause": tags.get("cause"),
        "command": tags.get(COMMAND),
        "commit": tags.get("mlflow.source.git.commit"),
        "versions": _under("version.", tags),
        "splits": _under("corpus.", tags),
        "config": dict(sorted(run.data.params.items())),
        "metrics": dict(sorted(run.data.metrics.items())),
    }
    (folder / "run.json").write_text(json.dumps(record, ensure_ascii=False, indent=2), "utf-8")
    points = (
        (name, point.step, point.value)
        for name in record["metrics"]
        for point in store.get_metric_history(run_id, name)
    )
    write_csv(folder / "metrics.csv", [("metric", "step", "value"), *sorted(points)])


def _under(prefix: str, tags: dict[str, str]) -> dict[str, str]:
    return {
        name.removeprefix(prefix): tags[name] for name in sorted(tags) if name.startswith(prefix)
    }
