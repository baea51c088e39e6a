"""Completions that share a prompt are scored, and trained on, as if each stood alone."""

from copy import deepcopy
from random import Random

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

import toy_style
from shiyun.core.task import Worker
from shiyun.style import dpo, shared_prompts
from shiyun.style.base_models import bert_as_writer, quickest_attention
from shiyun.style.config import StyleConfig
from shiyun.style.language_model import LanguageModel
from shiyun.style.pairs import Pair, PairSet

SHAPE = toy_style.SHAPE | {"num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 50}
LIMIT = 24
ONE_HEAD = {"num_key_value_heads": 1}
WINDOW = {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 0}
# The last two cannot share, and so take the plain way.
KINDS = [
    ("bert", {"is_decoder": True}, True),
    ("llama", ONE_HEAD, True),
    ("qwen2", ONE_HEAD, True),
    ("qwen3", ONE_HEAD, True),
    ("qwen2", ONE_HEAD | WINDOW, False),
    ("gpt2", {}, False),
]


def completed(sides):
    """A prompt of one token, and two that reach the limit in opposite ways."""
    random = Random(0)
    lengths = [(1, 5), (20, 4), (3, 21), (7, 2), (9, 9)]
    return [
        (
            random.choices(range(4, 50), k=prompt),
            [random.choices(range(4, 50), k=max(1, longest - side)) for side in range(sides)],
        )
        for prompt, longest in lengths
    ]


@pytest.mark.parametrize("in_bf16", [False, True])
@pytest.mark.parametrize(("kind", "changes", "shares"), KINDS)
def test_each_completion_is_scored_as_if_alone(kind, changes, shares, in_bf16):
    torch.manual_seed(0)
    limits = {"max_position_embeddings": LIMIT, "initializer_range": 0.3}
    config = AutoConfig.for_model(kind, **SHAPE, **changes, **limits)
    network, asked = AutoModelForCausalLM.from_config(config).eval(), completed(sides=3)
    assert bool(shared_prompts.set_aside(network, [[1, 2]])[1]) == shares
    with quickest_attention(network, in_bf16):
        found = LanguageModel(network, None, "", LIMIT).log_probabilities(asked)
    assert network.config._attn_implementation == "sdpa"
    for totals, (prompt, sides) in zip(found, asked, strict=True):
        alone = [toy_style.plain_log_probability(network, prompt, ids) for ids in sides]
        assert totals == pytest.approx(alone, abs=1e-3)


def test_dpo_ends_at_the_weights_of_trls_own_steps(bert_folder, monkeypatch):
    network, tokenizer = bert_as_writer(bert_folder)
    texts = dict.fromkeys(("source", "prompt", "chosen", "rejected"), "")
    pairs = [
        Pair(**texts, prompt_ids=prompt, chosen_ids=chosen, rejected_ids=rejected)
        for prompt, (chosen, rejected) in completed(sides=2)
    ]
    config = StyleConfig.resolve(toy_style.TINY | {"model.base": str(bert_folder)})

    def change():
        policy = LanguageModel(deepcopy(network), tokenizer, "", LIMIT)
        dpo.optimise(policy, PairSet(pairs=pairs * 3, dropped={}), config, Worker())
        flat = torch.nn.utils.parameters_to_vector
        return (flat(policy.network.parameters()) - flat(network.parameters())).detach()

    shared = change()
    monkeypatch.setattr(shared_prompts, "_MODEL_TYPES", set())
    plain = change()
    assert (shared - plain).norm() < 0.01 * plain.norm()
