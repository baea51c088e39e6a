"""Checkpoints and the shared warm start change nothing that is learned."""

import pytest
import torch

import toy
from shiyun.core.checkpoints import Checkpoints
from shiyun.core.stages import stage_places
from shiyun.core.storage import Place
from shiyun.core.task import Worker
from shiyun.quatrain.task import TASK
from shiyun.quatrain.training import train

CORPUS = toy.corpus()
SETTINGS = {"train.steps": 20, "checkpoint_every": 3, "alpha1": "1,0"}


def weights(config, worker):
    return torch.nn.utils.parameters_to_vector(train(config, CORPUS, worker).model.parameters())


@pytest.mark.parametrize(
    "changes", [{}, {"model.layers": "lstm", "train.optimizer": "adam"}], ids=str
)
def test_a_run_broken_twice_ends_as_an_unbroken_one(tmp_path, changes):
    config, checkpoints = toy.config(**SETTINGS, **changes), Checkpoints(Place.at(tmp_path))
    steps = []

    def fail_once_at_some_steps(report):
        steps.append(report.step)
        if report.step in (9, 18) and steps.count(report.step) == 1:
            raise KeyboardInterrupt

    worker = Worker(fail_once_at_some_steps, checkpoints=checkpoints)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(config, CORPUS, worker)
    assert torch.equal(weights(config, worker), weights(config, Worker()))
    assert steps == [3, 6, 9, 9, 10, 14, 18, 18, 20]


def test_a_shared_warm_start_gives_the_model_that_a_run_alone_does(tmp_path):
    first, second = toy.config(**SETTINGS), toy.config(**SETTINGS, tau=0.6, alpha3=2)
    (stage,) = TASK.stages(first, CORPUS)
    stage.run(first, CORPUS, tmp_path / "warm", Worker())
    reports = []
    shared = weights(second, Worker(reports.append, stages={stage.name: tmp_path / "warm"}))
    assert torch.equal(shared, weights(second, Worker()))
    assert (reports[0].step, reports[0].done, reports[-1].done) == (14, 0.4, 1)


def test_the_warm_start_is_shared_only_where_it_would_be_the_same():
    def place(corpus=CORPUS, **settings):
        ((_, found),) = stage_places("quatrain", TASK.stages(toy.config(**settings), corpus))
        return found

    assert place(tau=0.5, alpha2="0,1", name="other", **{"noise.drop": 0}) == place()
    changes = {"seed": 1, "padding": "none", "model.backwards": False, "train.steps": 8}
    others = [place(**{key: value}) for key, value in (changes | {"data.characters": 99}).items()]
    others += [place(toy.corpus(**{part: toy.poems(9)})) for part in ("poems", "halves", "prose")]
    assert len({each.path for each in [place(), *others]}) == 9
