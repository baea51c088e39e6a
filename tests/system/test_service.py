"""The HTTP service under load, bad requests and faults. These run in order, on one stack."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import psutil
import pytest
import requests

import toy
from stack import eventually, new_user
from toy import TEXT

REGISTER = """
import sys
from pathlib import Path
from shiyun.tracking import registry, runs
for folder in sys.argv[1:]:
    with runs.tracked_run("quatrain", "given", {}, {}) as run:
        run.log_folder(Path(folder), "model")
    registry.register("quatrain", run.id, {})
"""


@pytest.fixture(scope="module")
def user(tmp_path_factory, poor_folder, good_folder):
    with new_user(tmp_path_factory.mktemp("operator")) as user:
        damaged = shutil.copytree(good_folder, user.folder / "damaged")
        (damaged / "weights.safetensors").write_bytes(b"")
        user.run("python", "-c", REGISTER, poor_folder, good_folder, damaged)
        user.run("shiyun", "models", "promote", "quatrain@1")
        user.status = json.loads(user.run("shiyun", "up", "--port", user.port, "--json"))
        yield user


def test_no_request_that_the_schema_allows_or_forbids_is_a_server_error(user):
    # There is no style model here, and its absence is rightly a 503.
    options = ["--checks", "not_a_server_error", "--exclude-path-regex", "poems|themes"]
    options += ["--max-examples", 40, "--seed", 1, "--generation-database", "none"]
    user.run("schemathesis", "run", f"{user.url}/openapi.json", *options, cwd=user.folder)


def test_input_past_a_limit_is_refused(user):
    for body, status in [
        ({"text": "山" * 5001}, 422),
        ({"text": TEXT, "candidates": 11}, 422),
        ({"text": "山" * 2**20}, 413),
    ]:
        assert user.post(body).status_code == status
    nested = {"data": "[" * 10**5, "headers": {"Content-Type": "application/json"}}
    assert requests.post(f"{user.url}/v1/quatrains", **nested).status_code in (400, 422)


def test_another_web_site_cannot_drive_it(user):
    url, body = f"{user.url}/v1/quatrains", {"text": TEXT}
    for headers in ({"Origin": "http://poems.example"}, {"Sec-Fetch-Site": "cross-site"}):
        assert requests.post(url, json=body, headers=headers).status_code == 403
    assert requests.post(url, json=body, headers={"Origin": user.url}).ok
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert requests.get(user.url, headers=link).ok
    create = f"{user.status['mlflow']}/api/2.0/mlflow/experiments/create"
    for headers in ({"Origin": "http://poems.example"}, {"Host": "poems.example"}):
        assert requests.post(create, json={"name": "x"}, headers=headers).status_code == 403


def test_under_load_it_scales_and_changes_champion_without_dropping_a_request(user):
    done, served = threading.Event(), set()

    def client(pair):
        for good in cycle([True] * 9 + [False]):
            reply = user.post({"text": pair.vernacular if good else None})
            assert reply.status_code == (200 if good else 422)
            if good:
                assert reply.json()["text"] == pair.vernacular
                served.add(reply.json()["model"])
            if done.is_set():
                return

    with ThreadPoolExecutor(64) as pool:
        clients = [pool.submit(client, pair) for pair in toy.pairs(64, seed=6)]
        try:
            user.run("shiyun", "models", "promote", "quatrain@2")
            eventually(lambda: "quatrain@2" in served)
            user.run("shiyun", "models", "rollback")
            served.clear()
            eventually(lambda: "quatrain@1" in served and len(user.titled("ServeReplica")) > 1)
        finally:
            done.set()
    assert [each.exception() for each in clients] == [None] * 64


def test_prometheus_has_latency_by_model_version(user):
    token = {"Authorization": f"Bearer {(user.folder / '.ray/auth_token').read_text().strip()}"}

    def counted():
        lines = requests.get(user.status["metrics"], headers=token).text.splitlines()
        return " ".join(line for line in lines if line.startswith("ray_shiyun_poem_seconds_bucket"))

    eventually(lambda: all(f'model="quatrain@{n}"' in counted() for n in (1, 2)))


def test_a_damaged_champion_is_not_served_and_the_doctor_names_it(user):
    assert "damaged" in user.run("shiyun", "models", "promote", "quatrain@3", "--force", fails=True)
    store, logs = user.store(), user.environment["RAY_TMPDIR"]
    store.set_registered_model_alias("quatrain", "champion", "3")  # as MLflow's own UI can
    complain = ["grep", "-rqs", "Could not refresh", logs]
    eventually(lambda: user.start(*complain, out=None, err=None).wait() == 0)
    assert user.serves("quatrain@1")
    findings = user.start("shiyun", "doctor", "--json").communicate()[0].splitlines()
    (problem,) = (each for each in map(json.loads, findings) if not each["ok"])
    assert "weights.safetensors is missing or changed" in problem["message"]
    store.set_registered_model_alias("quatrain", "champion", "1")


def test_up_recovers_from_a_crash_and_down_spares_another_ray(user, tmp_path):
    for name in ("Ray", "MLflow"):
        record = json.loads((user.folder / f"state/services/{name}.json").read_bytes())
        psutil.Process(record["process"]["pid"]).kill()
    user.run("shiyun", "up", "--port", user.port)
    assert user.serves("quatrain@1")
    with new_user(tmp_path) as other:
        other.start_head()
        user.run("shiyun", "down")
        eventually(lambda: not user.processes(), seconds=30)
        assert json.loads(other.run("shiyun", "status", "--json"))["ray"]
