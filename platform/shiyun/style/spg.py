"""The baseline SPG (Yang et al. 2018): style codes that share information with what is written.

Each poem is trained on under a random code. A posterior Q(code | poem) reads the mean embedding
of the characters that the model draws, and −log Q is added to the loss. Its gradient reaches the
model through the expected embeddings, as in that paper.
"""

from functools import partial
from random import Random
from typing import Any

import torch
from torch import Tensor, nn
from trl import SFTTrainer

from shiyun.core.task import Worker
from shiyun.style.config import Spg, StyleConfig
from shiyun.style.data import StyleCorpus
from shiyun.style.language_model import LanguageModel
from shiyun.style.sft import IGNORED, poem_rows, supervise
from shiyun.style.trainers import Row, arguments, in_batches, lora

_DIRECTIONS = 32


class Posterior(nn.Module):
    def __init__(self, embeddings: Tensor, counts: Tensor, codes: int) -> None:
        super().__init__()
        # Whitened over the corpus, so that no code is favoured and chance gives logits near 1.
        shares = (counts / counts.sum())[:, None]
        centred = embeddings - (shares * embeddings).sum(0)
        # Damping the commonest characters makes the codes differ in content, not in 的 and 了.
        centred = centred / (1 + 200 * shares)
        centred = centred - (shares * centred).sum(0)
        variances, directions = torch.linalg.eigh(centred.T @ (shares * centred))
        whitening = (directions / variances.clamp(min=1e-12).sqrt())[:, -_DIRECTIONS:]
        self.features = nn.Buffer(centred @ whitening)
        self.logits = nn.Linear(whitening.size(1), codes, bias=False)
        nn.init.orthogonal_(self.logits.weight)

    def forward(self, chances: Tensor, lengths: list[int]) -> Tensor:
        """[tokens of all the poems, vocabulary] → [poems, codes]."""
        expected = chances @ self.features
        # Q is shown real draws: a shift too small to appear in a poem must not satisfy it.
        drawn = self.features[chances.detach().multinomial(1)[:, 0]] + expected - expected.detach()
        means = [poem.sum(0) / len(poem) ** 0.5 for poem in drawn.split(lengths)]
        logits: Tensor = self.logits(torch.stack(means))
        return logits


class _SpgTrainer(SFTTrainer):
    def __init__(self, *given: Any, posterior: Posterior, spg: Spg, **more: Any) -> None:
        super().__init__(*given, **more)
        # As a part of the model it is optimised, and kept alike on all the workers.
        model: Any = self.model
        model.posterior = self._posterior = posterior.to(model.device)
        self._weight, self.model_accepts_loss_kwargs = spg.weight, False
        self.data_collator = partial(_with_codes, self.data_collator)

    def compute_loss(self, model: Any, inputs: Any, *unused: Any, **more: Any) -> Tensor:
        labels = inputs["labels"][:, 1:]
        written = labels != IGNORED
        output = model(
            inputs["input_ids"], attention_mask=inputs["attention_mask"], use_cache=False
        )
        logits = output.logits[:, :-1][written].float()
        guesses = self._posterior(logits.softmax(-1), written.sum(1).tolist())
        likelihood = nn.functional.cross_entropy(logits, labels[written])
        return likelihood + self._weight * nn.functional.cross_entropy(guesses, inputs["code"])


def disentangle(
    model: LanguageModel, config: StyleConfig, corpus: StyleCorpus, worker: Worker
) -> None:
    spg, batch, random = config.spg, config.sft.batch, Random(config.seed)
    epochs = (poem_rows(model, corpus, random, spg.codes) for _ in range(spg.epochs))
    rows = [row for epoch in epochs for row in in_batches(epoch, batch, random)]
    embeddings = model.network.get_input_embeddings().weight.detach().cpu()
    tokens = torch.tensor([token for row in rows for token in row["labels"] if token != IGNORED])
    torch.manual_seed(config.seed)
    posterior = Posterior(embeddings, tokens.bincount(minlength=len(embeddings)), spg.codes)
    settings = arguments(config, worker, batch, spg.learning_rate) | {
        "remove_unused_columns": False
    }
    more = {"posterior": posterior, "spg": spg, "peft_config": lora(config)}
    supervise(model, rows, settings, worker, _SpgTrainer, **more)
    model.network._modules.pop("posterior", None)


def _with_codes(collate: Any, rows: list[Row]) -> Row:
    return {**collate(rows), "code": torch.tensor([row["code"] for row in rows])}
