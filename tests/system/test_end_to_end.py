"""Real Ray, MLflow and HTTP, driven as a user drives them. The stack's tests run in order."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
import torch
import yaml
from mlflow import MlflowClient
from safetensors.torch import load_file

import toy
from shiyun.text.forms import form_of
from stack import eventually, new_user, runs_of
from toy import ROOT, TEXT

SWEEP = "experiments/sweep_padding.py"
SCHEMAS = ["2-2-3", "2-3-2", "3-2-2", "none"]

# Ray's command line, in a shell that has none of our settings. It fails rather than look for the
# machine's network address.
RAY_IN_A_PLAIN_SHELL = """
import os
del os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]
import ray._private.services, ray.scripts.scripts
del ray._private.services.node_ip_address_from_perspective
ray.scripts.scripts.main()
"""


@pytest.fixture(scope="class")
def user(tmp_path_factory):
    with new_user(tmp_path_factory.mktemp("user")) as user:
        user.status = json.loads(user.run("shiyun", "up", "--port", user.port, "--json"))
        yield user


class TestTheStack:
    def test_with_no_model_it_says_how_to_make_one(self, user):
        reply = user.post({"text": TEXT})
        assert reply.status_code == 503 and "shiyun train quatrain" in reply.json()["detail"]
        assert requests.get(f"{user.url}/healthz").json() == {"status": "ok", "models": {}}
        assert "/v1/quatrains" in requests.get(f"{user.url}/openapi.json").json()["paths"]
        assert json.loads(user.run("shiyun", "up", "--json")) == user.status

    def test_it_is_on_loopback_behind_a_token(self, user):
        beyond = user.listening_beyond_loopback()
        # Ray binds one token-checked port of each replica to every interface.
        assert all(name.startswith("ray::ServeReplica") for name in beyond) and len(beyond) <= 1
        assert requests.get(f"{user.status['ray']}/api/jobs/").status_code == 401

    def test_a_submitted_sweep_is_tracked_and_its_winner_served(self, user):
        log = user.run(
            sys.executable, "-c", RAY_IN_A_PLAIN_SHELL, "job", "submit", SWEEP, *user.arguments()
        )
        assert "quatrain@1 is the champion" in log and len(log.splitlines()) < 50

        store = MlflowClient(user.status["mlflow"])
        *children, parent = runs_of(store)
        assert sorted(run.data.params["padding"] for run in children) == SCHEMAS
        assert {run.info.status for run in [parent, *children]} == {"FINISHED"}
        for run in children:
            assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
            assert run.data.tags["corpus.poems"] and run.data.tags["version.shiyun"]
            curve = store.get_metric_history(run.info.run_id, "valid/loss")
            assert [point.step for point in curve] == [3, 6]
            assert [file.path for file in store.list_artifacts(run.info.run_id)] == [
                "model",
                "samples",
            ]
        query = {"run_id": parent.info.run_id, "path": "ranking/ranking.svg"}
        assert "padding=none" in requests.get(f"{user.status['mlflow']}/get-artifact", query).text
        best = max(children, key=lambda run: run.data.metrics["valid/bleu"])
        assert (
            user.store().get_model_version_by_alias("quatrain", "champion").run_id
            == best.info.run_id
        )
        eventually(lambda: user.serves("quatrain@1"))

    def test_the_service_follows_the_champion_without_a_restart(self, user):
        trained = user.run("shiyun", "train", "quatrain", *user.arguments(**toy.TRAINED), "--json")
        assert json.loads(trained)["promoted"]
        eventually(lambda: user.serves("quatrain@2"))
        assert user.post({"text": TEXT, "model": "quatrain@1"}).json()["model"] == "quatrain@1"
        user.run("shiyun", "models", "rollback")
        eventually(lambda: user.serves("quatrain@1"))

    def test_bad_requests_do_not_harm_good_ones(self, user):
        good = [
            {"text": pair.vernacular, "form": form_of(pair.poem), "model": f"quatrain@{1 + n % 2}"}
            for n, pair in enumerate(toy.pairs(10, seed=3))
        ]
        good[0] |= {"keep": {"1": "白日"}, "candidates": 2, "explain": True, "seed": 4}
        bad = [
            ({"text": None}, 422, "text"),
            ({"text": ""}, 422, "text: is empty"),
            ({"text": "hello"}, 422, "no Chinese"),
            ({"text": TEXT, "keep": {"3": "______天"}}, 422, "line 3"),
            ({"text": TEXT, "model": "other"}, 404, "no model named other"),
            ({"text": TEXT, "model": str(user.folder)}, 404, "not a registry name"),
        ]
        with ThreadPoolExecutor(16) as pool:
            replies = list(pool.map(user.post, [body for body, _, _ in bad] + good))
        for (_, status, message), reply in zip(bad, replies, strict=False):
            assert reply.status_code == status and message in reply.json()["detail"]
        for body, reply in zip(good, replies[len(bad) :], strict=True):
            assert (reply.json()["text"], form_of(reply.json()["poem"])) == (
                body["text"],
                body["form"],
            )
            assert reply.json()["poem"] == user.post(body).json()["poem"]

    def test_a_sweep_of_two_worker_trials_learns_what_one_worker_does(self, user):
        script = (
            "from shiyun.cli.experiment import run_sweep\n"
            "run_sweep('quatrain', {'name': 'pair', 'scaling.workers': 2}, {'seed': [0]})"
        )
        user.run(sys.executable, "-c", script, *user.arguments(), "--out", user.folder / "two")
        folders = user.train_bare(), user.folder / "two"
        one, two = (load_file(folder / "weights.safetensors") for folder in folders)
        assert all(torch.allclose(one[name], two[name], atol=2e-3) for name in one)

    def test_a_loser_is_stopped_and_a_failure_recorded(self, user):
        script = (
            "from shiyun.cli.experiment import run_sweep\n"
            "run_sweep('quatrain', {'name': 'rates'}, "
            "{'train.learning_rate': [0.01, 0.009, 1e30, 1e-9]})"
        )
        settings = {"train.steps": 80, "train.warm_share": 1, "train.validations": 4}
        user.run(sys.executable, "-c", script, *user.arguments(**settings))
        runs = {
            run.data.params["train.learning_rate"]: run for run in runs_of(user.store(), "rates")
        }
        assert [runs[rate].info.status for rate in ("0.01", "1e+30", "1e-09")] == [
            "FINISHED",
            "FAILED",
            "KILLED",
        ]
        assert "diverged" in runs["1e+30"].data.tags["cause"]
        assert "stopped early" in runs["1e-09"].data.tags["cause"]

    def test_a_run_on_its_own_cluster_is_on_loopback_and_not_ended_by_this_one(
        self, user, tmp_path
    ):
        with new_user(tmp_path) as other:
            other.environment["RAY_AUTH_TOKEN_PATH"] = str(user.folder / ".ray/auth_token")
            settings = {"train.steps": 100, "scaling.workers": 2}
            process = other.start("shiyun", "train", "quatrain", *other.arguments(**settings))
            eventually((tmp_path / "state/artifacts").exists)
            eventually(lambda: any(run.data.metrics for run in runs_of(other.store())))
            beyond = other.listening_beyond_loopback()
            assert "is the champion" in process.communicate(timeout=600)[0] and beyond == []

    def test_serve_run_takes_the_shipped_config(self, user):
        config = yaml.safe_load((ROOT / "serve/config.yaml").read_text())
        config["http_options"]["port"] = user.port
        config["applications"][0]["args"]["quatrain"] = "quatrain@2"
        (user.folder / "config.yaml").write_text(yaml.safe_dump(config))
        process = user.start("serve", "run", user.folder / "config.yaml")
        try:
            eventually(lambda: user.serves("quatrain@2"))
        finally:
            process.kill()
            process.communicate()

    def test_down_leaves_nothing(self, user):
        assert len(user.processes()) > 5
        user.run("shiyun", "down")
        eventually(lambda: not user.processes(), seconds=20)
        status = json.loads(user.run("shiyun", "status", "--json"))
        assert status["ray"] is status["mlflow"] is status["serve"] is None


def test_a_script_needs_no_cluster_no_pairs_and_no_absolute_paths(tmp_path):
    folder = tmp_path / "诗 歌"
    folder.mkdir()
    with new_user(folder) as user:
        user.environment["MLFLOW_TRACKING_URI"] = "sqlite:///here.db"
        arguments = toy.arguments(toy.TINY | {"data.poems": "./poems.txt"})
        out = user.run(
            sys.executable, ROOT / SWEEP, *arguments, "--out", "./out", "--json", cwd=folder
        )
        eventually(lambda: not user.processes(), seconds=20)
    assert json.loads(out)["ranking"]["measure"] == "round_trip_bleu"
    assert (folder / "out/weights.safetensors").exists()
    assert [file.relative_to(folder) for file in folder.rglob("*.db")] == [Path("here.db")]
    assert len(runs_of(MlflowClient(f"sqlite:///{folder}/here.db"))) == 5


def test_quickstart_ranks_serves_and_says_what_to_try(tmp_path):
    with new_user(tmp_path) as user:
        out = user.run("shiyun", "quickstart", "--port", user.port, *user.arguments())
        assert all(f"padding={schema}" in out for schema in SCHEMAS)
        poems = [line.removeprefix("  → ") for line in out.splitlines() if "→" in line]
        assert [form_of(poem) for poem in poems] == ["qijue"] * 3
        assert f"curl {user.url}/v1/quatrains" in out
        assert user.serves("quatrain@1")
