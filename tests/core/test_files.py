import json
import shutil
import sys

import pytest

import shiyun
from shiyun.core.daemon import Daemon, ProcessId
from shiyun.core.errors import UserError
from shiyun.core.files import atomically
from toy import TEXT


def test_an_interrupted_write_leaves_the_old_file_and_no_litter(tmp_path):
    target = tmp_path / "file"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomically(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]


def test_a_model_folder_works_anywhere_but_not_damaged(good_folder, writer, tmp_path):
    copy = shutil.copytree(good_folder, tmp_path / "模 型")
    assert shiyun.load(copy).write(TEXT).poem == writer.write(TEXT).poem
    weights = copy / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"?")
    with pytest.raises(UserError, match=r"damaged: weights\.safetensors"):
        shiyun.load(copy)


def test_a_model_of_a_later_format_is_refused(good_folder, tmp_path):
    manifest = shutil.copytree(good_folder, tmp_path / "later") / "shiyun.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"format_version": 99}))
    with pytest.raises(UserError, match="Upgrade Shiyun"):
        shiyun.load(manifest.parent)


def test_a_daemon_is_ended_only_if_it_is_the_process_that_was_started(home):
    daemon = Daemon("sleeper")
    daemon.start([sys.executable, "-c", "import time; time.sleep(60)"], {}, {"url": "here"})
    record = home / "services/sleeper.json"
    true_record = json.loads(record.read_text())
    process = ProcessId(**true_record["process"])
    # As after a restart, when the number has gone to another process.
    record.write_text(
        json.dumps(true_record | {"process": {"pid": process.pid, "started": 1}, "mark": "earlier"})
    )
    assert not daemon.stop()
    assert process.find()
    record.write_text(json.dumps(true_record))
    assert daemon.stop()
    assert not process.find()
