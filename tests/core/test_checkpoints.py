import subprocess
import sys

import pytest

from shiyun.core.checkpoints import Checkpoints
from shiyun.core.errors import UserError
from shiyun.core.storage import Place
from stack import on_private_disk


def save(checkpoints, step, loss=None):
    with checkpoints.saving(step, loss) as folder:
        (folder / "step").write_text(str(step))


def test_the_best_two_and_the_last_are_kept(tmp_path):
    checkpoints = Checkpoints(Place.at(tmp_path / "诗 歌"))
    assert checkpoints.latest(tmp_path) is None
    for step, loss in [(9, 5.0), (10, 2.0), (20, None), (30, 10.0), (40, 1.0), (100, 3.0)]:
        save(checkpoints, step, loss)
    kept = [int((each / "step").read_text()) for each in tmp_path.glob("诗 歌/*/")]
    assert sorted(kept) == [10, 40, 100]
    assert (checkpoints.latest(tmp_path) / "step").read_text() == "100"


def test_a_checkpoint_that_was_cut_short_is_never_read(tmp_path):
    checkpoints = Checkpoints(Place.at(tmp_path))
    save(checkpoints, 1)
    (tmp_path / "000000002").mkdir()
    assert checkpoints.latest(tmp_path).name == "000000001"


FILL_THE_DISK = """
import sys, pytest
from pathlib import Path
from shiyun.core.checkpoints import Checkpoints
from shiyun.core.storage import Place
disk = Path(sys.argv[1])
checkpoints = Checkpoints(Place.at(disk))
with checkpoints.saving(1) as folder:
    (folder / "weights").write_bytes(b"1" * 600_000)
with pytest.raises(OSError, match="No space"), checkpoints.saving(2) as folder:
    (folder / "weights").write_bytes(b"2" * 600_000)
assert (checkpoints.latest(disk) / "weights").read_bytes() == b"1" * 600_000
assert len(list(disk.rglob("weights"))) == 1
"""


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    command = [*on_private_disk(tmp_path, "1m"), sys.executable, "-c", FILL_THE_DISK, tmp_path]
    subprocess.run(command, check=True)


def test_a_secret_in_the_storage_address_is_refused_unshown():
    with pytest.raises(UserError, match="no secret") as refusal:
        Place.at("s3://key:hunter2@bucket/prefix")
    assert "hunter2" not in str(refusal.value)
