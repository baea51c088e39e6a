"""From decoder states to probabilities: a softmax, a prior on pairs, and a pointer that copies."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiyun.quatrain.config import Shape
from shiyun.quatrain.copy_head import CopyHead
from shiyun.quatrain.layers import Pointed, Source
from shiyun.quatrain.pair_prior import PairPrior
from shiyun.quatrain.picking import picked_log_softmax
from shiyun.quatrain.products import Matrix, linear
from shiyun.quatrain.vocabulary import UNKNOWN_ID

IMPOSSIBLE = -1e9


class Head(nn.Module):
    """It writes the `ids` slice of the vocabulary. A column is an id less the slice's start."""

    def __init__(self, shape: Shape, ids: slice, pair_prior: bool) -> None:
        super().__init__()
        self.ids, size = ids, ids.stop - ids.start
        self.projection = Matrix(shape.width, shape.width)
        self.bias = nn.Parameter(torch.zeros(size))
        self.copy_head = CopyHead(shape.width) if shape.copy_head else None
        self.pair_prior = PairPrior(shape.width, size) if pair_prior else None

    def score(
        self, states: Tensor, embeddings: Tensor, source: Source, previous: Tensor, targets: Tensor
    ) -> Tensor:
        """The log-probability [batch, outputs] of each target, without forming the mixture."""
        own = self._columns(targets)
        logits = self._logits(states, embeddings, previous, own if self.training else None)
        if self.copy_head is None:
            return picked_log_softmax(logits, own[..., None])[..., 0]
        same = targets[..., None] == source.ids[:, None]
        last = functional.pad(same, (0, 0, 1, -1)).float()
        columns = self._pointed(source).columns.expand_as(same)
        picked = picked_log_softmax(logits, torch.cat([own[..., None], columns], -1))
        of_target, of_inputs = picked[..., :1], picked[..., 1:]
        copies = self._copies(states, source, of_inputs, last.cumsum(1).clamp(max=1), last)
        chosen = torch.cat([of_target, copies.masked_fill(~same, IMPOSSIBLE)], -1).logsumexp(-1)
        return chosen - functional.softplus(copies.logsumexp(-1))

    def predict(
        self, states: Tensor, embeddings: Tensor, source: Source, previous: Tensor, written: Tensor
    ) -> Tensor:
        """The log-probabilities [batch, beams, columns] of what follows `written`."""
        generated = self._logits(states, embeddings, previous, None).log_softmax(-1).float()
        if self.copy_head is None:
            return generated
        same = written[..., None] == source.ids[:, None, None]
        used, last = same.any(2).float(), same[:, :, -1:].any(2).float()
        columns = self._pointed(source).columns.expand_as(used)
        of_inputs = generated.gather(-1, columns)
        copies = self._copies(states, source, of_inputs, used, last)
        # A character that is in the input several times gains the weight of all its places.
        firsts = self._pointed(source).firsts.expand_as(used)
        peak = copies.amax(-1, keepdim=True).clamp_(min=0)
        pooled = torch.zeros_like(copies).scatter_add_(-1, firsts, (copies - peak).exp_())
        gained = pooled.gather(-1, firsts).log_().add_(peak)
        generated.scatter_(-1, columns, torch.logaddexp(of_inputs, gained))
        return generated.sub_(functional.softplus(copies.logsumexp(-1, keepdim=True)))

    def _logits(
        self, states: Tensor, embeddings: Tensor, previous: Tensor, own: Tensor | None
    ) -> Tensor:
        scaled = self.projection(states) * states.size(-1) ** -0.5
        logits = linear(scaled, embeddings[self.ids], self.bias)
        if self.pair_prior:
            logits = self.pair_prior(logits, states, self._columns(previous), own)
        return logits

    def _copies(
        self, states: Tensor, source: Source, generated: Tensor, used: Tensor, last: Tensor
    ) -> Tensor:
        assert self.copy_head is not None
        pointed = self._pointed(source)
        weights: Tensor = self.copy_head(states, pointed.keys, generated, used, last)
        return weights.masked_fill(pointed.barred, IMPOSSIBLE)

    def _pointed(self, source: Source) -> Pointed:
        if source.pointed is None:
            assert self.copy_head is not None
            columns = self._columns(source.ids)[:, None]
            barred = (columns == 0) | (source.ids == UNKNOWN_ID)[:, None]
            firsts = (columns.mT == columns).max(-1).indices[:, None]
            source.pointed = Pointed(self.copy_head.keys(source.states), columns, barred, firsts)
        return source.pointed

    def _columns(self, ids: Tensor) -> Tensor:
        """An id outside the slice gives column 0."""
        return (ids - self.ids.start).clamp_(min=0).mul_(ids < self.ids.stop)
