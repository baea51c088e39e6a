"""The experiment scripts, and sweeps that meet with faults, on one real Ray head."""

import csv
import json
import signal
import sys
import time
from collections import Counter

import pytest
import torch
import yaml
from mlflow import MlflowClient
from safetensors.torch import load_file

import toy
from shiyun.core.daemon import free_port
from stack import eventually, mlflow_server, new_user, runs_of

LONG = {"train.steps": 200, "train.warm_share": 0.96, "checkpoint_every": 20}
EVERY_REPORT = [*range(10, 200, 10), 200]


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    with new_user(tmp_path_factory.mktemp("researcher")) as user:
        user.start_head()
        yield user


def sweep_file(user, **question):
    file = user.folder / "sweep.yaml"
    file.write_text(yaml.safe_dump({"task": "quatrain", **question}, allow_unicode=True), "utf-8")
    return file


def table(file):
    with file.open(encoding="utf-8-sig") as stream:
        return {row[0].removeprefix("'"): row[1:] for row in csv.reader(stream)}


def curve(store, run, name="loss/expansion"):
    return [point.step for point in store.get_metric_history(run.info.run_id, name)]


def by_name(store, experiment):
    runs = runs_of(store, experiment)
    assert max(Counter(run.info.run_name for run in runs).values(), default=1) == 1
    return {run.info.run_name: run for run in runs}


def past_a_checkpoint(store, experiment, name):
    run = by_name(store, experiment).get(name)
    return run is not None and len(curve(store, run)) >= 3


def same_weights(*folders):
    one, other = (load_file(folder / "weights.safetensors") for folder in folders)
    return all(torch.equal(one[name], other[name]) for name in one)


def test_the_tau_sweep_shares_its_warm_start_and_is_exported(user):
    script, arguments = "experiments/sweep_tau.py", user.arguments(name="tau")
    result = json.loads(user.run("python", script, *arguments, "--json"))
    runs = by_name(user.store(), "tau")
    assert curve(user.store(), runs.pop("stage warm")) == [3]
    parent = runs.pop("sweep tau")
    assert len(runs) == 7 and all(curve(user.store(), run) == [6] for run in runs.values())
    assert "tau=0.198" in runs  # the starter prose's own ratio

    out = user.folder / "exported"
    user.run("shiyun", "report", parent.info.run_id[:8], "--out", out)
    text = (out / "report/report.md").read_text("utf-8")
    assert text == (user.folder / result["report"] / "report.md").read_text("utf-8")
    assert text.count("- The repetition loss ") == 6 and "differs from the paper" in text
    assert table(out / "report/over_translation.csv")["the paper: +Anti OT"][0] == "34.9"
    assert "起 first" in (out / "report/quarters.svg").read_text("utf-8")
    record = json.loads((out / "run.json").read_bytes())
    assert record["command"] == f"python {script} {' '.join(arguments)} --json"
    assert record["versions"]["torch"] and record["splits"]["valid"] and record["config"]["seed"]
    assert len(list(out.glob("trials/*/samples/valid.json"))) == 7
    assert not list((user.folder / "state/runs").iterdir())


def test_the_ablation_sets_the_paper_beside_ours_and_promotes_nothing(user):
    test = toy.write_pairs(user.folder / "test.jsonl", toy.pairs(4, seed=2))
    changes = {"name": "ablation", "seeds": 1, "data.test": test, "train.steps": 2}
    settings = {k: v for k, v in user.settings.items() if k != "train.warm_share"} | changes
    out = user.folder / "ablation"
    user.run(
        "ray",
        "job",
        "submit",
        "--",
        "experiments/ablation.py",
        *toy.arguments(settings),
        "--report",
        out,
    )
    scores = table(out / "scores.csv")
    assert scores["the paper: LSTM"][:3] == ["118.27", "3.81", "39.16"]
    assert len(scores) == 1 + 13 + 2 + 5 and "no regulated halves" not in scores
    assert float(scores["no training: extract"][1].split()[0]) > 30
    assert r"+Anti OT\&UT &" in (out / "scores.tex").read_text("utf-8")
    assert "- Padding " in (out / "report.md").read_text("utf-8")
    assert not user.store().search_registered_models("name = 'ablation'")


def test_a_file_selects_by_any_metric_over_seeds_and_outlives_a_trial_without_memory(user):
    question = {"space": {"model.feed_forward": [10**12, 8, 64]}, "goal": "max"}
    settings = {k: v for k, v in user.settings.items() if k != "model.feed_forward"}
    arguments = toy.arguments(settings | {"name": "wide", "seeds": 2})
    file = sweep_file(user, **question, metric="loss/expanshun")
    assert "loss/expansion, " in user.run("shiyun", "sweep", file, *arguments, fails=True)
    sweep_file(user, **question, metric="loss/expansion")
    out = user.run("shiyun", "sweep", file, *arguments, "--resume", "--json")
    ranking = json.loads(out)["ranking"]
    runs = by_name(user.store(), "wide")
    failed = [run for run in runs.values() if run.info.status == "FAILED"]
    assert len(failed) == 2 and all("out of memory" in run.data.tags["cause"] for run in failed)
    losses = {
        label: sum(runs[f"{label} seed={n}"].data.metrics["loss/expansion"] for n in range(2))
        for label in ("model.feed_forward=8", "model.feed_forward=64")
    }
    assert ranking["winner"] == max(losses, key=losses.get) and ranking["seeds"] == 2
    champion = user.store().get_model_version_by_alias("wide", "champion")
    assert user.store().get_run(champion.run_id).info.run_name.startswith(ranking["winner"])


def test_a_search_is_halved_and_resumes_after_ctrl_c(user):
    space = {"train.learning_rate": {"low": 1e-6, "high": 0.02, "log": True}}
    changes = {"name": "search", "train.steps": 40, "train.warm_share": 1, "train.validations": 4}
    command = [
        "shiyun",
        "sweep",
        sweep_file(user, space=space, trials=8),
        *user.arguments(**changes),
    ]
    assert "no unfinished run" in user.run(*command, "--resume", fails=True)
    process, store = user.start(*command), user.store()
    eventually(lambda: len(runs_of(store, "search")) > 4)
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate(timeout=60)[1] and process.returncode == 130
    before = by_name(store, "search")
    assert "RUNNING" not in {run.info.status for run in before.values()}

    user.run(*command, "--resume")
    runs = by_name(store, "search")
    assert before.keys() < runs.keys() and len(runs) == 9
    endings = Counter((run.info.status, run.data.tags.get("cause")) for run in runs.values())
    assert endings.keys() == {("FINISHED", None), ("KILLED", "stopped early, behind the others")}


def test_a_sweep_outlives_its_worker_and_then_its_driver(user):
    file, store = sweep_file(user, space={"seed": [0, 1, 2]}), user.store()
    command = ["shiyun", "sweep", file, *user.arguments(name="killed", **LONG)]
    process = user.start(*command)
    eventually(lambda: past_a_checkpoint(store, "killed", "seed=0"))
    user.kill("ray::ImplicitFunc")
    eventually(lambda: past_a_checkpoint(store, "killed", "seed=2"), seconds=300)
    process.kill()
    process.communicate()
    finished = {n: run for n, run in by_name(store, "killed").items() if run.info.end_time}
    assert finished and "seed=2" not in finished

    user.run(*command, "--resume")
    runs = by_name(store, "killed")
    assert {run.info.status for run in runs.values()} == {"FINISHED"} and len(runs) == 4
    assert all(runs[name].info.end_time == run.info.end_time for name, run in finished.items())
    for seed in (0, 2):
        run = runs[f"seed={seed}"]
        assert curve(store, run) == EVERY_REPORT
        model = user.folder / store.download_artifacts(run.info.run_id, "model")
        assert same_weights(model, user.train_bare(seed=seed, **LONG))


def test_training_outlives_a_killed_train_worker_and_a_minute_without_mlflow(user, tmp_path):
    port, out = free_port(), tmp_path / "model"
    store, changes = MlflowClient(f"http://127.0.0.1:{port}"), LONG | {"scaling.workers": 2}
    command = ["shiyun", "train", "quatrain", *user.arguments(**changes)]
    with mlflow_server(user, port):
        process = user.start(*command, "--out", out, MLFLOW_TRACKING_URI=store.tracking_uri)
        eventually(lambda: past_a_checkpoint(store, "quatrain", "train quick"))
        user.kill("ray::RayTrainWorker", count=1)
    away_since = time.monotonic()
    eventually(lambda: any(user.folder.glob("state/runs/*/*/result.whole")), seconds=300)
    user.run(*command, "--out", tmp_path / "unbroken")
    time.sleep(max(0, away_since + 60 - time.monotonic()))
    with mlflow_server(user, port):
        assert "is the champion" in process.communicate(timeout=300)[0]
        (run,) = runs_of(store)
        assert run.info.status == "FINISHED" and curve(store, run) == EVERY_REPORT
    assert same_weights(out, tmp_path / "unbroken")


def test_ctrl_c_ends_a_run_quietly(user):
    settings = {"name": "halted", "train.steps": 10**6}
    process = user.start("shiyun", "train", "quatrain", *user.arguments(**settings))
    eventually(lambda: any(run.data.metrics for run in runs_of(user.store(), "halted")))
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].endswith("carries on from here.\n")
    assert process.returncode == 130 and runs_of(user.store(), "halted")[0].info.status == "KILLED"


def test_other_forms_of_literature_are_ready_for_a_study(user, good_folder):
    out = user.folder / "forms"
    script = [sys.executable, "experiments/literature_forms.py"]
    text = user.run(*script, "--model", good_folder, "--report", out)
    assert table(out / "forms.csv").keys() > {"modern poem", "song lyric", "Song ci"}
    (command,) = (line.split() for line in text.splitlines() if "shiyun study create" in line)
    assert len(json.loads(user.run(*command, "--json"))["raters"]) == 5
