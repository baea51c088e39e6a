"""Promotion, against a real MLflow store."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import shiyun
import toy
from shiyun.core.daemon import free_port
from shiyun.core.errors import UserError
from shiyun.corpora.cleaning import Pair
from shiyun.quatrain.task import TASK
from shiyun.tracking import registry
from shiyun.tracking.runs import close_abandoned_runs, tracked_run
from shiyun.tracking.store import client
from shiyun.workflows.promote import promote
from stack import on_private_disk


def register(folder):
    with tracked_run("quatrain", "test", {}, {}) as run:
        run.log_folder(folder, registry.MODEL_ARTIFACT)
    return registry.register("quatrain", run.id, {})


def champion():
    return registry.resolve("quatrain@champion").number


def test_only_a_better_model_takes_the_title(good_folder, poor_folder, cli, tmp_path):
    folders = [poor_folder, good_folder, poor_folder, good_folder]
    assert [promote(register(each)).promoted for each in folders] == [True, True, False, False]
    assert "is not the champion" in cli("models", "promote", "quatrain@3").error
    (listed,) = cli("models", "list", "--json").json
    assert [each["champion"] for each in listed] == [False, True, False, False]

    assert not cli("models", "promote", "quatrain@3", "--force").error
    assert [cli("models", "rollback", "--json").json for _ in range(2)] == [
        [{"model": "quatrain@2"}],
        [{"model": "quatrain@1"}],
    ]
    assert "no earlier champion" in cli("models", "rollback").error

    assert not cli("models", "export", "quatrain@2", tmp_path / "copy").error
    assert (
        shiyun.load(tmp_path / "copy").write(toy.TEXT).poem
        == shiyun.load("quatrain@2").write(toy.TEXT).poem
    )
    assert "already exists" in cli("models", "export", "quatrain@1", tmp_path / "copy").error
    assert "There is no quatrain@9" in cli("models", "promote", "quatrain@9").error


def test_a_damaged_model_is_refused_even_by_force(good_folder, poor_folder, tmp_path):
    promote(register(poor_folder))
    damaged = shutil.copytree(good_folder, tmp_path / "damaged")
    (damaged / "weights.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match="damaged"):
        promote(register(damaged), force=True)
    assert champion() == 1


def test_winners_that_finish_together_leave_the_better_as_champion(good_folder, poor_folder):
    versions = [register(folder) for folder in (poor_folder, good_folder, poor_folder)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(promote, versions))
    assert champion() == 2


def test_a_contest_is_on_poems_that_neither_was_trained_on(writer, tmp_path):
    own = toy.corpus(valid=[Pair("", poem) for poem in toy.poems(5, seed=7)])
    ours, theirs = TASK.contest(TASK.load(toy.train_into(tmp_path / "own", own)), writer)
    assert (ours.measure, len(ours.statistics)) == ("bleu", 16 + 5)
    assert ours.metrics["bleu"] < theirs.metrics["bleu"]

    leaky = toy.corpus(poems=toy.poems(16, seed=1), valid=toy.pairs(2, seed=8))
    with pytest.raises(UserError, match="trained on most"):
        TASK.contest(TASK.load(toy.train_into(tmp_path / "leaky", leaky)), writer)


def test_no_run_is_left_running():
    with pytest.raises(KeyboardInterrupt), tracked_run("quatrain", "sweep", {}, {}) as parent:
        child = parent.child("trial", {}, {})
        raise KeyboardInterrupt
    dying = (
        "import os; from shiyun.tracking.runs import tracked_run\n"
        "with tracked_run('quatrain', 'dies', {}, {}) as run:\n"
        "    print(run.id, flush=True); os._exit(0)"
    )
    killed = subprocess.check_output([sys.executable, "-c", dying], text=True).split()[-1]
    assert client().get_run(killed).info.status == "RUNNING"
    with tracked_run("quatrain", "alive", {}, {}) as alive:
        close_abandoned_runs()
        statuses = [
            client().get_run(run).info.status for run in (parent.id, child.id, killed, alive.id)
        ]
    assert statuses == ["KILLED", "KILLED", "KILLED", "RUNNING"]


FILL_THE_STORE = """
import os, sys, pytest
from pathlib import Path
from shiyun.core.errors import UserError
from shiyun.tracking import journal, registry, runs
from shiyun.workflows.promote import promote
journal.PATIENCE_SECONDS = 0
def register():
    with runs.tracked_run("quatrain", "test", {}, {}) as run:
        run.log_folder(Path(sys.argv[1]), "model")
    return promote(registry.register("quatrain", run.id, {}), force=True).model
assert register() == "quatrain@1"
ballast = Path(os.environ["SHIYUN_HOME"], "ballast")
with pytest.raises(OSError):
    ballast.write_bytes(bytes(10**8))
with pytest.raises((UserError, OSError), match="full|No space"):
    register()
ballast.unlink()
assert str(registry.resolve("quatrain")) == "quatrain@1" and register() == "quatrain@2"
"""


def test_a_full_disk_leaves_the_store_whole(good_folder, home):
    home.mkdir()
    command = [*on_private_disk(home, "20m"), sys.executable, "-c", FILL_THE_STORE, good_folder]
    subprocess.run(command, check=True)


def test_no_password_reaches_a_run_or_a_message(monkeypatch, cli):
    address = f"http://me:hunter2@127.0.0.1:{free_port()}"
    monkeypatch.setattr(sys, "argv", ["shiyun", "train", f"data.poems={address}"])
    with tracked_run("quatrain", "secret", {"data.poems": address}, {}) as run:
        run.tag("cause", f"{address} failed")
    assert "hunter2" not in str(client().get_run(run.id))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    error = cli("models", "list").error
    assert "127.0.0.1" in error and "hunter2" not in error
