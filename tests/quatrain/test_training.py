import math
from random import Random

import pytest
import torch

import toy
from shiyun.core.errors import UserError
from shiyun.core.task import Worker
from shiyun.quatrain.batches import Batches
from shiyun.quatrain.codec import Codec
from shiyun.quatrain.evaluation import scorecard
from shiyun.quatrain.expansion import Expander
from shiyun.quatrain.likelihood import loss_per_character
from shiyun.quatrain.losses import Losses
from shiyun.quatrain.model import Translator
from shiyun.quatrain.task import TASK
from shiyun.quatrain.training import train
from shiyun.quatrain.vocabulary import Vocabulary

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


def losses_of(model, config, worker):
    codec = Codec(
        Vocabulary.count(CORPUS.poems, CORPUS.prose, 400), config.padding, config.model.backwards
    )
    return Losses(model, codec, Batches(config, CORPUS), config, worker)


@pytest.mark.parametrize(("repetition", "rewarded"), [("excess", False), ("signed", True)])
def test_only_the_signed_loss_rewards_prose_below_tau(writer, repetition, rewarded):
    config = toy.config(repetition=repetition, tau=1)
    _, loss = losses_of(writer.trained.model, config, Worker()).paper(3)["repetition"]
    assert (loss.item() != 0) == rewarded


def test_the_reverse_model_learns_from_whole_poems(writer, monkeypatch):
    lengths = []

    def note_lengths(losses, sources, texts, kinds):
        lengths.extend(len(text) for text in texts if kinds[1] == "prose")

    monkeypatch.setattr(Losses, "_mean", note_lengths)
    config = toy.config(**{"train.steps": 16, "train.reverse_every": 1})
    losses = losses_of(writer.trained.model, config, Worker())
    for step in range(16):
        losses.warm_start(step)
    assert len(lengths) == 16 * 4 and min(lengths) > 24


def test_each_loss_of_a_model_that_knows_nothing():
    config = toy.config(recipe="paper", alpha1=2, alpha2=3, alpha3=4, tau=1)
    vocabulary = Vocabulary.count(CORPUS.poems, CORPUS.prose, 400)
    model = Translator(config.model, vocabulary)
    torch.nn.init.zeros_(model.embedding.weight)
    losses = losses_of(model, config, Worker())
    verse = math.log(len(vocabulary.verse) + 1)
    # Prose also has five pauses and an end.
    prose = math.log(len(vocabulary.verse + vocabulary.prose_only) + 7)
    terms = losses.warm_start(0) | losses.paper(0)
    weight, loss = ({name: term[part] for name, term in terms.items()} for part in (0, 1))
    assert [weight[name] for name in ("denoising", "back_translation", "repetition")] == [2, 3, 4]
    assert loss["expansion"].item() == pytest.approx(verse)
    assert loss["reverse_expansion"].item() == pytest.approx(prose)
    assert loss["denoising"].item() == pytest.approx(verse + prose)
    assert loss["back_translation"].item() == pytest.approx(verse + prose)
    # Every token is at the floor of −5, so the loss is 5 · (τ − RR), and RR lies within 0 to 1.
    assert 0 < loss["repetition"].item() < 5


def test_a_schedule_passes_through_its_values_over_the_papers_steps(writer):
    config = toy.config(alpha1=[1, 0.1, 0.5], alpha2=0, alpha3=0, **{"train.steps": 10})
    losses = losses_of(writer.trained.model, config, Worker())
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
        losses = losses_of(
            writer.trained.model, toy.config(), Worker(rank=rank, world_size=world_size)
        )
        terms = losses.warm_start(0) | losses.paper(3)
        return torch.stack([loss.detach() for _, loss in terms.values()])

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
    config = toy.config(recipe="paper", alpha1=0)
    model = Translator(config.model, Vocabulary.count(CORPUS.poems, CORPUS.prose, 400))
    with torch.autocast("cpu", torch.bfloat16):
        terms = losses_of(model, config, Worker()).paper(0)
    terms["back_translation"][1].backward()
    assert [name for name, each in model.named_parameters() if each.grad is None] == []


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
