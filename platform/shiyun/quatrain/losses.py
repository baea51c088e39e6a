"""What one training step is scored on: the warm start's loss, and the paper's three."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from shiyun.core.task import Worker
from shiyun.quatrain.batches import Batches
from shiyun.quatrain.codec import Kind
from shiyun.quatrain.config import QuatrainConfig, weight_at
from shiyun.quatrain.exercise import Exercise
from shiyun.quatrain.learner import Learner
from shiyun.quatrain.noise import corrupt
from shiyun.quatrain.objectives import repetition_loss
from shiyun.quatrain.sampling import LONGEST_PROSE
from shiyun.quatrain.vocabulary import FILLER_ID
from shiyun.scoring.repetition import repetition_ratio
from shiyun.text.forms import Form

# The weight and the exercises of each term, by name.
Terms = dict[str, tuple[float, list[Exercise]]]

# Translating poems to prose only has to be learned well enough to start back-translation.
_REVERSE_WEIGHT = 0.3


@dataclass(frozen=True)
class _Translated:
    """Real texts for one step, and the model's translations of this worker's share of them."""

    form: Form
    poems: list[str]
    poems_as_prose: list[str]
    paragraphs: list[str]
    paragraphs_as_poems: list[str]


class Losses:
    """Each term is this worker's part of a mean over the whole batch, so gradients just add up."""

    def __init__(
        self, learner: Learner, batches: Batches, config: QuatrainConfig, worker: Worker
    ) -> None:
        self._learner, self._codec, self._batches = learner, learner.codec, batches
        self._config, self._worker = config, worker
        # The first of the steps that were last translated for, and what each of them gets.
        self._translated: tuple[int, list[_Translated]] = (-1, [])

    def warm_start(self, step: int) -> Terms:
        """Undo synthetic expansions, and now and then write them."""
        batch, training = self._batches.expansions(step), self._config.train
        prose, poems = (list(texts) for texts in zip(*batch.pairs, strict=True))
        terms = {"expansion": (1.0, [self._mean(self._mine(prose), poems, ("prose", batch.form))])}
        if step % training.reverse_every == 0:
            # The shortest give only a poem's opening, and would teach stopping there.
            longest = slice(-training.paper_batch, None)
            sources = self._codec.readable(self._mine(poems[longest]), batch.form)
            reverse = self._mean(sources, prose[longest], (batch.form, "prose"))
            terms["reverse_expansion"] = _REVERSE_WEIGHT, [reverse]
        return terms

    def paper(self, step: int) -> Terms:
        """Equation 6: α1 · denoising + α2 · back-translation + α3 · repetition."""
        config, terms, first = self._config, {}, self._config.train.warm_steps
        share = (step - first) / max(1, config.train.steps - first - 1)
        alphas = config.alpha1, config.alpha2, config.alpha3
        alpha1, alpha2, alpha3 = (weight_at(alpha, share) for alpha in alphas)
        if alpha1:
            terms["denoising"] = alpha1, self._denoising(step)
        if alpha2 or alpha3:
            turn = (step - first) % config.train.translate_every
            if self._translated[0] != step - turn:
                self._translated = step - turn, self._translate_ahead(step - turn)
            translated = self._translated[1][-1 - turn]
            if alpha2:
                terms["back_translation"] = alpha2, self._back_translation(translated)
            if alpha3:
                terms["repetition"] = alpha3, [self._repetition(translated)]
        return terms

    def supervised(self, step: int) -> Terms:
        """Both ways, on the user's own pairs, if they gave any to train on."""
        if not self._config.data.pairs:
            return {}
        pairs = self._batches.pairs(self._config.train.paper_batch, step)
        form, (prose, poems) = pairs[0].form, map(list, zip(*pairs, strict=True))
        to_prose = self._mean(self._codec.readable(self._mine(poems), form), prose, (form, "prose"))
        to_poems = self._mean(self._mine(prose), poems, ("prose", form))
        return {"pairs": (1.0, [to_poems]), "reverse_pairs": (_REVERSE_WEIGHT, [to_prose])}

    def _denoising(self, step: int) -> list[Exercise]:
        """Equation 1: each language is rebuilt from a corrupted copy of itself."""
        count, random = self._config.train.paper_batch, self._batches.random("noise", step)

        def rebuild(kind: Kind, texts: list[str]) -> Exercise:
            readable = self._codec.readable(texts, kind)
            noisy = [corrupt(text, self._config.noise, random) for text in readable]
            return self._mean(self._mine(noisy), texts, (kind, kind))

        form, poems = self._batches.poems(count, "denoising", step)
        paragraphs = self._batches.paragraphs(count, "denoising", step)
        return [rebuild(form, poems), rebuild("prose", paragraphs)]

    def _back_translation(self, batch: _Translated) -> list[Exercise]:
        """Equation 2: each real text is rebuilt from the model's own translation of it."""
        made_poems = self._codec.readable(batch.paragraphs_as_poems, batch.form)
        to_prose = self._mean(made_poems, batch.paragraphs, (batch.form, "prose"))
        return [to_prose, self._mean(batch.poems_as_prose, batch.poems, ("prose", batch.form))]

    def _repetition(self, batch: _Translated) -> Exercise:
        """Equation 5, on the prose that was sampled for back-translation."""
        sources = self._codec.inputs(self._codec.readable(self._mine(batch.poems), batch.form))
        samples = self._codec.targets(batch.poems_as_prose, "prose")
        ratios = torch.tensor([repetition_ratio(text) for text in batch.poems_as_prose])
        if self._config.repetition == "excess":
            # Rewarded below τ too, the model learns to copy one line and stop.
            ratios = ratios.clamp(min=self._config.tau)
        kinds: tuple[Kind, Kind] = batch.form, "prose"
        extras = ratios, torch.tensor(self._config.tau)
        return Exercise(kinds, sources, samples, len(batch.poems), repetition_loss, extras)

    def _translate_ahead(self, step: int) -> list[_Translated]:
        """Translate for several steps at once: decoding is far cheaper in large batches."""
        training, worker = self._config.train, self._worker
        steps = min(training.translate_every, training.steps - step)
        count = training.paper_batch * steps
        form, poems = self._batches.poems(count, "translation", step)
        paragraphs = self._batches.paragraphs(count, "translation", step)
        seed = self._batches.random("sampling", step).getrandbits(63)
        chances = torch.rand(count, LONGEST_PROSE, generator=torch.Generator().manual_seed(seed))
        # Rows are dealt to the steps in turn, so a step's rows are every `steps`-th.
        mine = [row for row in range(count) if row // steps % worker.world_size == worker.rank]
        into = self._learner.translate
        as_prose = into([poems[row] for row in mine], (form, "prose"), chances[mine])
        as_poems = into([paragraphs[row] for row in mine], ("prose", form))
        parts = poems, as_prose, paragraphs, as_poems
        return [_Translated(form, *(part[turn::steps] for part in parts)) for turn in range(steps)]

    def _mean(
        self, my_sources: Sequence[str], texts: list[str], kinds: tuple[Kind, Kind]
    ) -> Exercise:
        """Writing this worker's share of `texts`, with the loss spread over the tokens of all."""
        sources, targets = self._codec.inputs(my_sources), self._codec.targets(texts, kinds[1])
        return Exercise(kinds, sources, self._mine(targets), int((targets != FILLER_ID).sum()))

    def _mine[Rows: (list[str], Tensor)](self, rows: Rows) -> Rows:
        return rows[self._worker.rank :: self._worker.world_size]
