import math
from random import Random

import pytest
import torch

import toy
from shiyun.core.errors import UserError
from shiyun.core.task import Worker
from shiyun.quatrain.batches import Batches
from shiyun.quatrain.evaluation import scorecard
from shiyun.quatrain.expansion import Expander
from shiyun.quatrain.learner import Learner
from shiyun.quatrain.likelihood import loss_per_character
from shiyun.quatrain.losses import Losses
from shiyun.quatrain.task import TASK
from shiyun.quatrain.training import train
from shiyun.quatrain.vocabulary import FILLER_ID

CORPUS = toy.corpus()


def weights(**settings):
    model = train(toy.config(**settings), CORPUS, Worker()).model
    return torch.nn.utils.parameters_to_vector(model.parameters())


@pytest.fixture(scope="module", params=["default", "paper"])
def baseline(request):
    settings = {"recipe": request.param, "train.warm_share": 0.5 * (request.param == "default")}
    return settings, weights(**settings)


def test_a_seed_gives_the_same_model(baseline):
    settings, expected = baseline
    assert torch.equal(weights(**settings), expected)


@pytest.mark.parametrize(
    "change",
    [{"alpha1": 5}, {"alpha2": 5}, {"alpha3": 5}, {"tau": 0.9}, {"seed": 1}]
    + [{"padding": schema} for schema in ("none", "2-3-2", "3-2-2")],
    ids=str,
)
def test_each_setting_changes_what_is_learned(baseline, change):
    settings, unchanged = baseline
    assert (weights(**settings, **change) - unchanged).abs().max() > 1e-5


def test_tau_acts_only_through_the_repetition_loss():
    assert torch.equal(weights(alpha3=0, tau=0.1), weights(alpha3=0, tau=0.9))


def losses_of(config, **worker):
    learner = Learner.start(config, CORPUS, "cpu")
    return learner, Losses(learner, Batches(config, CORPUS), config, Worker(**worker))


def scored(learner, terms):
    return {
        name: float(sum(learner.practise(exercise, weight) for exercise in exercises))
        for name, (weight, exercises) in terms.items()
    }


@pytest.mark.parametrize(("repetition", "rewarded"), [("excess", False), ("signed", True)])
def test_only_the_signed_loss_rewards_prose_below_tau(repetition, rewarded):
    learner, losses = losses_of(toy.config(repetition=repetition, tau=1))
    assert (scored(learner, losses.paper(3))["repetition"] != 0) == rewarded


def test_the_reverse_model_learns_from_whole_poems():
    _, losses = losses_of(toy.config(**{"train.steps": 16, "train.reverse_every": 1}))
    exercises = [losses.warm_start(step)["reverse_expansion"][1][0] for step in range(16)]
    lengths = torch.cat([(each.targets != FILLER_ID).sum(1) for each in exercises])
    assert len(lengths) == 16 * 4 and lengths.min() > 25


def test_each_loss_of_a_model_that_knows_nothing():
    learner, losses = losses_of(toy.config(recipe="paper", alpha1=2, alpha2=3, alpha3=4, tau=1))
    for part in learner.model.parameters():
        torch.nn.init.zeros_(part)
    vocabulary = learner.codec.vocabulary
    verse = math.log(len(vocabulary.verse) + 1)
    # Prose also has five pauses and an end.
    prose = math.log(len(vocabulary.verse + vocabulary.prose_only) + 7)
    terms = losses.warm_start(0) | losses.paper(0)
    assert [terms[name][0] for name in ("denoising", "back_translation", "repetition")] == [2, 3, 4]
    loss = scored(learner, terms)
    assert loss["expansion"] == pytest.approx(verse)
    assert loss["reverse_expansion"] == pytest.approx(prose)
    assert loss["denoising"] == pytest.approx(verse + prose)
    assert loss["back_translation"] == pytest.approx(verse + prose)
    # Every token is at the floor of −5, so the loss is 5 · (τ − RR), and RR lies within 0 to 1.
    assert 0 < loss["repetition"] < 5


def test_a_schedule_passes_through_its_values_over_the_papers_steps():
    config = toy.config(alpha1=[1, 0.1, 0.5], alpha2=0, alpha3=0, **{"train.steps": 10})
    _, losses = losses_of(config)
    weights = [losses.paper(step)["denoising"][0] for step in range(5, 10)]
    assert weights == pytest.approx([1, 0.55, 0.1, 0.3, 0.5])


def test_the_users_own_pairs_are_learned_but_never_the_held_out_ones(tmp_path):
    own, files = toy.pairs(8, seed=5), toy.files_in(tmp_path)
    given = {"data.pairs": toy.write_pairs(tmp_path / "own.jsonl", own + CORPUS.valid[:3])}
    losses = []
    for settings in (files, files | given):
        config = toy.config(**settings, **{"train.steps": 24}, alpha2=0, alpha3=0)
        corpus = TASK.prepare(config)
        learner = train(config, corpus, Worker())
        losses.append(loss_per_character(learner.model, learner.codec, own))
    assert corpus.pairs == own and losses[1] < 0.9 * losses[0]


def test_two_workers_losses_add_up_to_one_workers(writer):
    def step(rank, world_size):
        learner, losses = losses_of(toy.config(), rank=rank, world_size=world_size)
        learner.model.load_state_dict(writer.trained.model.state_dict())
        return torch.tensor([*scored(learner, losses.warm_start(0) | losses.paper(3)).values()])

    assert torch.allclose(step(0, 2) + step(1, 2), step(0, 1), atol=1e-4)


def test_a_batch_depends_on_its_step_alone():
    in_order, resumed = (Batches(toy.config(**{"train.steps": 24}), CORPUS) for _ in range(2))
    batches = [in_order.expansions(step) for step in range(24)]
    assert resumed.expansions(13) == batches[13]
    assert [batch.form for batch in batches].count("wujue") == 6
    assert len({pair.poem for batch in batches for pair in batch.pairs}) == 24 * 16


def test_expansions_are_fresh_longer_and_use_the_glosses():
    poem, random = toy.CLASSICS[11], Random(0)
    expander = Expander(toy.CLASSICS, CORPUS.prose)
    texts = [expander.expand(poem, random) for _ in range(100)]
    assert len(set(texts)) == 100
    assert 50 < sum(map(len, texts)) / 100 < 80
    assert sum("哪里" in text for text in texts) > 10


def test_training_teaches_translation(writer, poor_folder):
    trained, barely = (
        scorecard(each, CORPUS.test, plain=True) for each in (writer, TASK.load(poor_folder))
    )
    assert trained.metrics["bleu"] > 30 > 10 > barely.metrics["bleu"]
    assert trained.metrics["perplexity"] < barely.metrics["perplexity"] / 5


def test_bf16_learns_as_fp32_does(monkeypatch):
    monkeypatch.setattr("shiyun.core.hardware.training_dtype", lambda device: torch.bfloat16)
    losses = {}
    for precision in ("auto", "fp32"):
        reports = []
        train(toy.config(**{"train.precision": precision}), CORPUS, Worker(reports.append))
        losses[precision] = reports[-1].metrics["valid/loss"]
    assert losses["auto"] != losses["fp32"]
    assert losses["auto"] == pytest.approx(losses["fp32"], abs=0.05)


def test_generating_first_does_not_cut_the_gradient_under_autocast():
    learner, losses = losses_of(toy.config(recipe="paper", alpha1=0))
    learner.dtype = torch.bfloat16
    scored(learner, losses.paper(0))
    assert [name for name, each in learner.model.named_parameters() if each.grad is None] == []


def test_a_run_that_diverges_says_so_and_saves_nothing(tmp_path):
    with pytest.raises(UserError, match="diverged"):
        toy.train_into(tmp_path / "model", **{"train.learning_rate": 1e30})
    assert not (tmp_path / "model").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_trained_on_cuda_writes_alike_on_both_devices(tmp_path):
    config = toy.config(**toy.TRAINED, **{"train.precision": "auto"})
    TASK.train(config, CORPUS, tmp_path / "model", Worker(device="cuda"))
    cards = [
        scorecard(TASK.load(tmp_path / "model", each), CORPUS.test) for each in ("cuda", "cpu")
    ]
    assert cards[0].metrics["perplexity"] == pytest.approx(cards[1].metrics["perplexity"], rel=1e-3)
