"""Three real nodes that share nothing but S3 and MLflow, all on loopback."""

import json
import shutil
import sys

import pytest
import requests
import yaml
from mlflow import MlflowClient
from pyarrow import fs

import toy
import toy_style
from shiyun.core.daemon import answers, free_port
from shiyun.text.forms import form_of
from stack import eventually, mlflow_server, new_user, on_private_disk, runs_of, serving

# The head has no CPU, so all training is on the other two.
CLUSTER = """
import os, signal, sys
from shiyun.cluster.head import head_environment
os.environ.update(head_environment())
from ray.cluster_utils import Cluster
small = {"object_store_memory": 10**8, "dashboard_agent_listen_port": 0}
cluster = Cluster(True, head_node_args={"num_cpus": 0, "dashboard_port": int(sys.argv[1]), **small})
# In one folder, each node would unpack a job's files over those that another is running in.
for name in "ab":
    cluster.add_node(num_cpus=1, temp_dir=os.environ["RAY_TMPDIR"] + "/" + name, **small)
signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    print(cluster.address, flush=True)
    signal.pause()
finally:
    cluster.shutdown()
"""
LOOK_AT_A_CORPUS = """
from shiyun.core.environment import stay_local
stay_local()
import ray
from shiyun.cluster.connection import connected
from shiyun.corpora.packed import Packed
look = ray.remote(lambda texts: (texts[1], texts.array.flags.writeable))
with connected():
    print(ray.get(look.remote(ray.put(Packed(["白日依山尽", "黄河入海流"] * 10_000)))))
"""


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    s3, tracking, dashboard = free_port(), free_port(), free_port()
    with new_user(tmp_path_factory.mktemp("cluster")) as user:
        user.environment |= {
            "AWS_ACCESS_KEY_ID": "shiyun",
            "AWS_SECRET_ACCESS_KEY": "not-for-any-log",
            "AWS_EC2_METADATA_DISABLED": "true",
            "RAY_API_SERVER_ADDRESS": f"http://127.0.0.1:{dashboard}",
            "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{tracking}",
            "SHIYUN_STORAGE": f"s3://poems/x?endpoint_override=http://127.0.0.1:{s3}&region=us-east-1",
        }
        user.driver = user.folder / "driver"
        user.driver.mkdir()
        with (
            serving(user, "moto_server", "--host", "127.0.0.1", "--port", s3, quiet=True),
            mlflow_server(user, tracking),
            serving(user, sys.executable, "-c", CLUSTER, dashboard) as cluster,
        ):
            user.address = cluster.stdout.readline().strip()
            eventually(lambda: answers(f"http://127.0.0.1:{s3}"))
            requests.put(f"http://127.0.0.1:{s3}/poems").raise_for_status()
            options = {"endpoint_override": f"http://127.0.0.1:{s3}", "region": "us-east-1"}
            user.bucket = fs.S3FileSystem(access_key="a", secret_key="b", **options)
            yield user


def on_its_own_disk(user):
    """What is then in `user.driver`, its state too, no other process can read."""
    return [*on_private_disk(user.driver, "1g"), "env", f"SHIYUN_HOME={user.driver}"]


def test_storage_on_one_node_is_refused(user):
    command = [*on_its_own_disk(user), "shiyun", "train", "quatrain", *user.arguments()]
    for storage, message in (("", "storage is on this one"), (user.driver, "cannot read")):
        refusal = user.run(*command, fails=True, RAY_ADDRESS=user.address, SHIYUN_STORAGE=storage)
        assert message in refusal and "SHIYUN_STORAGE" in refusal
    refusal = user.run(*command, "scaling.workers=3", fails=True, RAY_ADDRESS=user.address)
    assert "needs 3 CPU(s), and the cluster has 2" in refusal


def test_workers_read_the_corpus_from_shared_memory(user):
    seen = user.run(sys.executable, "-c", LOOK_AT_A_CORPUS, RAY_ADDRESS=user.address)
    assert "('黄河入海流', False)" in seen


def test_an_edited_script_and_a_local_corpus_are_swept_and_the_winner_served(user, tmp_path):
    script = (toy.ROOT / "experiments/sweep_tau.py").read_text("utf-8")
    (tmp_path / "mine.py").write_text(script.replace("0, 0.5, 0.75, 1, 1.5, 2", "1,"), "utf-8")
    files = {key: path.name for key, path in toy.files_in(tmp_path).items()}
    command = [*on_its_own_disk(user), "python", "mine.py", *toy.arguments(toy.TINY | files)]
    log = user.run("ray", "job", "submit", "--working-dir", tmp_path, "--", *command)
    assert "quatrain@1 is the champion" in log and "not-for-any-log" not in log
    runs = runs_of(MlflowClient(user.environment["MLFLOW_TRACKING_URI"]))
    assert [run.info.status for run in runs] == ["FINISHED"] * 4
    stored = user.bucket.get_file_info(fs.FileSelector("poems/x", recursive=True))
    assert {each.path.split("/")[2] for each in stored if each.is_file} == {"stages"}
    assert not list(user.driver.iterdir()) and not (user.folder / "state/stages").exists()

    config = yaml.safe_load((toy.ROOT / "serve/config.yaml").read_text())
    config["http_options"]["port"] = user.port
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))
    dashboard = user.environment["RAY_API_SERVER_ADDRESS"]
    user.run("serve", "deploy", tmp_path / "serve.yaml", "--address", dashboard)
    eventually(lambda: answers(f"{user.url}/healthz"))
    assert form_of(user.post({"text": toy.TEXT}).json()["poem"]) == "qijue"


def test_sft_and_dpo_on_two_nodes_learn_what_one_worker_does(user, bert_folder, tmp_path):
    base = shutil.copytree(bert_folder, tmp_path / "base")
    config = json.loads((base / "config.json").read_text())
    (base / "config.json").write_text(json.dumps(config | {"hidden_dropout_prob": 0}))
    alone = toy_style.Run(tmp_path, base)

    # The driver's copy of the base model is one that no worker can read.
    copy = ["sh", "-c", f'cp -r {base} {user.driver} && exec "$@"', "-"]
    settings = toy_style.settings(tmp_path, user.driver / "base", **{"scaling.workers": 2})
    command = ["shiyun", "train", "style", *toy.arguments(settings), "--out", tmp_path / "two"]
    user.run(*on_its_own_disk(user), *copy, *command, RAY_ADDRESS=user.address)
    moved = toy_style.distance(alone.folder, alone.stages["sft"])
    assert toy_style.distance(alone.folder, tmp_path / "two") < moved / 20
