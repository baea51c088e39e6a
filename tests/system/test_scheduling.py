import pytest

from shiyun.cluster.capacity import Allotment, share_out
from shiyun.cluster.early_stopping import StopClearLosers
from shiyun.core.config import Scaling
from shiyun.core.errors import UserError
from shiyun.core.task import Report

LAPTOP = [{"CPU": 2}]
CLUSTER = [{"CPU": 4}, {"CPU": 16, "GPU": 2}]


@pytest.mark.parametrize(
    ("nodes", "scaling", "runs", "expected"),
    [
        (LAPTOP, Scaling(), 4, Allotment(workers=1, cpus=1, gpus=0, concurrent_runs=2)),
        (LAPTOP, Scaling(), 1, Allotment(1, 2, 0, 1)),
        (LAPTOP, Scaling(workers=2), 4, Allotment(2, 1, 0, 1)),
        ([{"CPU": 8}], Scaling(), 4, Allotment(1, 2, 0, 4)),
        (CLUSTER, Scaling(), 4, Allotment(1, 8, 1, 2)),
        (CLUSTER, Scaling(device="cpu"), 5, Allotment(1, 4, 0, 5)),
    ],
)
def test_the_whole_cluster_is_shared_out(nodes, scaling, runs, expected):
    assert share_out(nodes, scaling, runs) == expected


@pytest.mark.parametrize(
    ("scaling", "message"),
    [(Scaling(workers=8), r"needs 8 CPU.*has 2"), (Scaling(device="cuda"), r"needs 1 GPU.*has 0")],
)
def test_what_could_never_be_placed_is_refused(scaling, message):
    with pytest.raises(UserError, match=message):
        share_out(LAPTOP, scaling, 1)


def test_only_a_clear_loser_is_stopped():
    rule = StopClearLosers()

    def stops(step, *losses):
        return [
            rule.is_clear_loser(Report(step, step / 100, {"valid/loss": each})) for each in losses
        ]

    assert stops(10, 3.0, 9.0) == [False, False]
    assert stops(60, 3.0, 3.1, 3.3, 2.0) == [False, False, True, False]
    assert stops(100, 3.0, 9.0) == [False, False]
