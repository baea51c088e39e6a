import json
import signal
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

import shiyun
from shiyun.core.environment import stay_local

stay_local()
# A background job ignores Ctrl-C, and so would every command that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest files start first, side by side."""
    items.sort(key=lambda item: item.path.parent.name != "system")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's own state or settings."""
    monkeypatch.setenv("SHIYUN_HOME", str(tmp_path / "state"))
    for name in (
        "MLFLOW_TRACKING_URI",
        "RAY_ADDRESS",
        "SHIYUN_MIRROR",
        "SHIYUN_STORAGE",
        "SHIYUN_TOKEN",
    ):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "state"


@pytest.fixture(scope="session")
def good_folder(tmp_path_factory):
    import toy

    return toy.train_into(tmp_path_factory.mktemp("models") / "good", **toy.TRAINED)


@pytest.fixture(scope="session")
def poor_folder(tmp_path_factory):
    import toy

    return toy.train_into(tmp_path_factory.mktemp("models") / "poor")


@pytest.fixture(scope="session")
def writer(good_folder):
    return shiyun.load(good_folder)


@pytest.fixture(scope="session")
def bert_folder(tmp_path_factory):
    import toy_style

    return toy_style.tiny_bert(tmp_path_factory.mktemp("bert"))


@dataclass
class Ran:
    error: str | int | None
    out: str

    @property
    def json(self):
        assert not self.error
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process. Anything but a plain exit fails the test."""
    from shiyun.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["shiyun", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, capsys.readouterr().out)

    return run
