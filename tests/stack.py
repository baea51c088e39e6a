"""A user, with real Ray, MLflow and HTTP services of their own."""

import os
import subprocess
import sysconfig
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psutil
import requests
from filelock import FileLock
from mlflow import MlflowClient

import toy
from shiyun.core.daemon import free_port
from toy import ROOT, TEXT

STARTING = FileLock(Path(tempfile.gettempdir(), f"shiyun-tests-{os.getuid()}.lock"))


class User:
    """Someone with a home, a state folder and a Ray folder of their own."""

    def __init__(self, folder, ray_folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = toy.TINY | toy.files_in(folder)
        inherited = set(os.environ) - {"MLFLOW_TRACKING_URI", "RAY_ADDRESS", "RAY_AUTH_TOKEN_PATH"}
        self.environment = {name: os.environ[name] for name in inherited} | {
            "HOME": str(folder),
            "SHIYUN_HOME": str(folder / "state"),
            "RAY_TMPDIR": ray_folder,
            "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        }

    def start(self, *command, cwd=ROOT):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(list(map(str, command)), env=self.environment, cwd=cwd, **pipes)

    def run(self, *command, cwd=ROOT, fails=False):
        # Two stacks that started at once could both find the usual ports free.
        with STARTING if {"up", "quickstart"} & set(command) else nullcontext():
            process = self.start(*command, cwd=cwd)
            out, err = process.communicate(timeout=600)
        assert bool(process.returncode) == fails and "Traceback" not in out + err, out + err
        return err if fails else out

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
        found = psutil.process_iter(["environ"])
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


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)


def runs_of(store, experiment="quatrain"):
    found = store.get_experiment_by_name(experiment)
    return store.search_runs([found.experiment_id]) if found else []
