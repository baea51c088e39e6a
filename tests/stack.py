"""A user, with real Ray, MLflow and HTTP services of their own."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psutil
import pytest
import requests
import torch
from filelock import FileLock
from mlflow import MlflowClient

import toy
from shiyun.core.daemon import answers, free_port
from toy import ROOT, TEXT

STARTING = FileLock(Path(tempfile.gettempdir(), f"shiyun-tests-{os.getuid()}.lock"))
START_HEAD = """
from shiyun.cluster.head import start_head, wait_for_head
start_head({}, {"serve_host": "127.0.0.1", "serve_url": "http://127.0.0.1:%d"})
wait_for_head()
"""


class User:
    """Someone with a home, a state folder and a Ray folder of their own."""

    def __init__(self, folder, ray_folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = toy.TINY | toy.files_in(folder)
        inherited = set(os.environ) - {
            "MLFLOW_TRACKING_URI",
            "RAY_ADDRESS",
            "RAY_AUTH_TOKEN_PATH",
            "SHIYUN_STORAGE",
        }
        self.environment = {name: os.environ[name] for name in inherited} | {
            "HOME": str(folder),
            "SHIYUN_HOME": str(folder / "state"),
            "RAY_TMPDIR": ray_folder,
            "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        }

    def start(self, *command, cwd=ROOT, out=subprocess.PIPE, err=subprocess.PIPE, **variables):
        environment = self.environment | {name: str(each) for name, each in variables.items()}
        return subprocess.Popen(
            list(map(str, command)), env=environment, cwd=cwd, stdout=out, stderr=err, text=True
        )

    def run(self, *command, fails=False, **options):
        # Two stacks that started at once could both find the usual ports free.
        with STARTING if {"up", "quickstart"} & set(command) else nullcontext():
            process = self.start(*command, **options)
            out, err = process.communicate(timeout=1500)
        assert bool(process.returncode) == fails and "Traceback" not in out + err, out + err
        return err if fails else out

    def start_head(self):
        """Ray alone, which is all that training needs of `shiyun up`."""
        with STARTING:
            self.run("python", "-c", START_HEAD % self.port)

    def titled(self, title):
        return [each for each in self.processes() if title in "".join(each.info["cmdline"] or ())]

    def kill(self, title, count=None):
        """Kill this user's own Ray workers of a kind, by id."""
        found = self.titled(title)
        assert found
        for process in found[:count]:
            process.kill()

    def train_bare(self, **changes):
        """The model that `arguments(**changes)` stands for, made on one thread with no Ray."""
        folder = Path(tempfile.mkdtemp(dir=self.folder), "model")
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        toy.train_into(folder, toy.corpus(prose=toy.starter_prose().kept), **changes)
        torch.set_num_threads(threads)
        return folder

    def arguments(self, **changes):
        return toy.arguments(self.settings | changes)

    def post(self, body):
        return requests.post(f"{self.url}/v1/quatrains", json=body, timeout=60)

    def serves(self, model):
        return self.post({"text": TEXT}).json().get("model") == model

    def store(self):
        return MlflowClient(f"sqlite:///{self.folder}/state/mlflow/mlflow.db")

    def listening_beyond_loopback(self):
        return [
            process.cmdline()[0]
            for process in self.processes()
            for each in process.net_connections()
            if each.status == "LISTEN" and not each.laddr.ip.endswith("127.0.0.1")
        ]

    def processes(self):
        found = psutil.process_iter(["environ", "cmdline"])
        mine = self.environment["RAY_TMPDIR"]
        return [each for each in found if (each.info["environ"] or {}).get("RAY_TMPDIR") == mine]


@contextmanager
def new_user(folder):
    # Short, because Ray makes sockets in it.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as ray_folder:
        user = User(folder, ray_folder)
        try:
            yield user
        finally:
            user.run("shiyun", "down")


@contextmanager
def serving(user, *command, quiet=False):
    log = (user.folder / "servers.log").open("a")
    with log, user.start(*command, out=log if quiet else subprocess.PIPE, err=log) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def mlflow_server(user, port):
    stores = ["--backend-store-uri", f"sqlite:///{user.folder}/server.db"]
    stores += ["--artifacts-destination", user.folder / "served"]
    command = ["mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1, *stores]
    with serving(user, "env", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false", *command, quiet=True):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/health"))
        yield
    eventually(lambda: not answers(f"http://127.0.0.1:{port}/health"))


def on_private_disk(folder, size):
    """The start of a command that finds at `folder` an empty disk, which no one else sees."""
    mount = f'mount -t tmpfs -o size={size} none "{folder}" && exec "$@"'
    prefix = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, "-"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("needs Linux's user namespaces")
    return prefix


def eventually(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)


def runs_of(store, experiment="quatrain"):
    found = store.get_experiment_by_name(experiment)
    return store.search_runs([found.experiment_id]) if found else []
