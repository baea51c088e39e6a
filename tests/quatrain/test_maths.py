"""Padding, noise and losses, against values worked out by hand."""

import math
import re
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shiyun.quatrain.config import Noise
from shiyun.quatrain.noise import corrupt
from shiyun.quatrain.objectives import negative_log_likelihood, repetition_loss
from shiyun.quatrain.optimizer import orthogonalise
from shiyun.quatrain.padding import pad
from shiyun.quatrain.pair_prior import PairPrior
from shiyun.quatrain.picking import picked_log_softmax
from shiyun.text.forms import punctuate

DISTINCT = "".join(chr(0x4E00 + n) for n in range(20_000))


@pytest.mark.parametrize(
    ("schema", "line", "padded"),
    [
        ("none", "一二三四五六七", "一二三四五六七"),
        ("2-2-3", "一二三四五六七", "一二··三四··五六七···"),
        ("2-3-2", "一二三四五六七", "一二··三四五···六七··"),
        ("3-2-2", "一二三四五六七", "一二三···四五··六七··"),
        ("2-2-3", "一二三四五", "一二··三四五···"),
        ("2-3-2", "一二三四五", "一二三···四五··"),
        ("3-2-2", "一二三四五", "一二三···四五··"),
    ],
)
def test_each_schema(schema, line, padded):
    assert pad(punctuate(line * 4), schema) == f"{padded}，{padded}。" * 2


def test_drop_and_blank_rates():
    noisy = corrupt(DISTINCT, Noise(drop=0.05, blank=0.1, swap=0), Random(0))
    assert 1 - len(noisy) / len(DISTINCT) == pytest.approx(0.05, abs=0.005)
    assert noisy.count("_") / len(noisy) == pytest.approx(0.1, abs=0.007)
    assert list(noisy.replace("_", "")) == sorted(noisy.replace("_", ""))


def test_swaps_stay_within_the_window():
    noisy = corrupt(DISTINCT, Noise(drop=0, blank=0, swap=2), Random(0))
    assert sorted(noisy) == list(DISTINCT)
    assert max(abs(ord(char) - 0x4E00 - place) for place, char in enumerate(noisy)) == 2


def test_likelihood_skips_the_filler():
    probabilities = torch.tensor([[0.5, 0.25], [0.125, 0.001]])
    targets = torch.tensor([[20, 21], [22, 0]])
    assert negative_log_likelihood(probabilities.log(), targets) == pytest.approx(6 * math.log(2))


def test_repetition_loss_and_which_way_it_pushes():
    scores = torch.tensor([[-1.0, -3.0], [-0.5, -9.0]], requires_grad=True)
    loss = repetition_loss(scores, torch.tensor([[20, 20], [21, 0]]), torch.tensor([0.5, 0.1]), 0.2)
    assert loss.item() == pytest.approx(0.3 * -2 + -0.1 * -0.5)
    loss.backward()
    assert scores.grad.flatten().tolist() == pytest.approx([0.15, 0.15, -0.1, 0])


def test_repetition_loss_is_bounded():
    loss = repetition_loss(torch.tensor([[-1e6]]), torch.tensor([[20]]), torch.tensor([1.0]), 0.2)
    assert loss.item() == pytest.approx(0.8 * -5)


def test_the_pair_prior_leaves_a_target_out_of_its_own_count():
    prior = PairPrior(width=2, size=4)
    prior.count(torch.tensor([1, 2, -1, 1, 2, -1, 1, 3]))
    # Of 6 characters, 1 is three, 2 is two and 3 is one. So 1 2 is expected once, and 1 3 half.
    seen = [0, 0, math.log1p(2 / 1.5), math.log1p(1 / 1.0)]
    arguments = torch.zeros(1, 4), torch.zeros(1, 2), torch.tensor([1])
    assert (2 * prior(*arguments, None)[0]).tolist() == pytest.approx(seen, abs=0.01)
    left_out = [*seen[:2], math.log1p(1 / 1.5), seen[3]]
    assert (2 * prior(*arguments, torch.tensor([2]))[0]).tolist() == pytest.approx(
        left_out, abs=0.01
    )


@pytest.mark.parametrize("shape", [(2, 8, 24), (2, 24, 8)])
def test_muon_keeps_directions_and_evens_out_their_sizes(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    sizes = left.mT @ orthogonalise(matrices) @ right.mT
    assert torch.allclose(sizes, torch.eye(8), atol=0.35)


@given(
    text=st.sampled_from([20, 28]).flatmap(lambda n: st.text("山水𠀀风月", min_size=n, max_size=n)),
    schema=st.sampled_from(["2-2-3", "2-3-2", "3-2-2"]),
)
def test_padding_doubles_each_phrase_and_loses_nothing(text, schema):
    padded = pad(punctuate(text), schema)
    assert padded.replace("·", "") == punctuate(text) and len(padded) == 2 * len(text) + 4
    assert all(len(phrase) == len(pads) for phrase, pads in re.findall(r"(\w+)(·*)", padded))


def test_picked_log_probabilities_and_their_gradient_are_the_plain_ones():
    generator = torch.Generator().manual_seed(0)
    logits = (5 * torch.randn(2, 3, 7, generator=generator)).requires_grad_()
    columns = torch.randint(7, (2, 3, 9), generator=generator)  # so some come twice
    weights = torch.randn(2, 3, 9, generator=generator)
    both = picked_log_softmax(logits, columns), logits.log_softmax(-1).gather(-1, columns)
    torch.testing.assert_close(*both)
    torch.testing.assert_close(*(torch.autograd.grad(each, logits, weights) for each in both))
