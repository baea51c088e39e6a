"""Muon for the layers' matrices, Adam for the rest, and the learning-rate schedule."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from shiyun.core.task import Worker
from shiyun.quatrain.config import Training
from shiyun.quatrain.exchange import summed
from shiyun.quatrain.model import Translator
from shiyun.quatrain.products import Matrix

_MOMENTUM, _WEIGHT_DECAY = 0.9, 0.1
# Embeddings have entries near 1 where matrices have them near 0.05, so they take larger steps.
_EMBEDDING_RATE = 8.0
_WARM_UP_STEPS = 20
_DECAY_SHARE = 0.6


class Optimizer:
    def __init__(self, model: Translator, training: Training, dtype: torch.dtype) -> None:
        self._training, self._dtype = training, dtype
        self._parameters = list(model.parameters())
        tables = [part.weight for part in model.modules() if isinstance(part, nn.Embedding)]
        matrices: list[Tensor] = [
            part.weight
            for part in model.modules()
            if isinstance(part, Matrix) and training.optimizer == "muon"
        ]
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        taken = {*tables, *matrices}
        others = [parameter for parameter in model.parameters() if parameter not in taken]
        self._adam = torch.optim.Adam(
            [{"params": tables, "scale": _EMBEDDING_RATE}, {"params": others, "scale": 1.0}],
            betas=(0.9, 0.98),
            fused=True,
        )

    @torch.no_grad()
    def step(self, step: int, worker: Worker) -> None:
        """Apply the gradients and clear them. Parts that took no part in the step stay still."""
        if worker.world_size > 1:
            gradients = {part: part.grad for part in self._parameters if part.grad is not None}
            for part, total in zip(gradients, summed([*gradients.values()]), strict=True):
                part.grad = total
        rate = self._training.learning_rate * rate_schedule(step, self._training.steps)
        for group in self._adam.param_groups:
            group["lr"] = rate * group["scale"]
        self._adam.step()
        self._adam.zero_grad()
        # torch's own Muon takes matrices one by one and always in bf16, which some chips emulate.
        groups = _by_shape(matrix for matrix in self._momenta if matrix.grad is not None)
        stacks = [torch.stack(self._nesterov(group)).to(self._dtype) for group in groups]
        for matrices, stack in zip(groups, _orthogonalised(stacks, worker), strict=True):
            updates = stack.to(torch.float32, memory_format=torch.contiguous_format).unbind()
            torch._foreach_mul_(matrices, 1 - rate * _WEIGHT_DECAY)
            # This scale gives an update the size of Adam's, so one rate serves both.
            torch._foreach_add_(matrices, updates, alpha=-rate * 0.2 * max(stack.shape[1:]) ** 0.5)

    def state(self) -> dict[str, Tensor]:
        adam = self._adam.state_dict()["state"]
        momenta = {f"muon.{number}": each for number, each in enumerate(self._momenta.values())}
        return momenta | {f"adam.{n}.{name}": adam[n][name] for n in adam for name in adam[n]}

    def restore(self, state: dict[str, Tensor]) -> None:
        for number, momentum in enumerate(self._momenta.values()):
            momentum.copy_(state.pop(f"muon.{number}"))
        adam: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            _, part, name = key.split(".")
            adam[int(part)][name] = value.clone()
        self._adam.load_state_dict(self._adam.state_dict() | {"state": adam})

    def _nesterov(self, matrices: list[Tensor]) -> list[Tensor]:
        gradients = [matrix.grad for matrix in matrices if matrix.grad is not None]
        momenta = [self._momenta[matrix] for matrix in matrices]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, _MOMENTUM)
        for matrix in matrices:
            matrix.grad = None
        return gradients


def rate_schedule(step: int, steps: int) -> float:
    """A short rise, a plateau, and a straight fall towards zero."""
    return min((step + 1) / _WARM_UP_STEPS, 1.0, (steps - step) / (_DECAY_SHARE * steps))


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of each matrix towards 1, by Muon's Newton-Schulz iteration."""
    if matrices.size(1) > matrices.size(2):
        return orthogonalise(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


def _orthogonalised(stacks: list[Tensor], worker: Worker) -> list[Tensor]:
    """Each worker does a share of the matrices, and hears the rest from the others."""
    if worker.world_size == 1:
        return list(map(orthogonalise, stacks))
    mine = slice(worker.rank, None, worker.world_size)
    shares = list(map(torch.zeros_like, stacks))
    for share, stack in zip(shares, stacks, strict=True):
        share[mine] = orthogonalise(stack[mine])
    return summed(shares)


def _by_shape(matrices: Iterable[Tensor]) -> list[list[Tensor]]:
    groups = defaultdict(list)
    for matrix in matrices:
        groups[matrix.shape].append(matrix)
    return list(groups.values())
