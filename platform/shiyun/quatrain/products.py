"""Matrix products by whichever of torch's libraries is faster at them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Below this many multiplications, oneDNN's slower start outweighs its speed.
_FEWEST_FOR_ONEDNN = 1 << 21
_HAS_WIDE_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
# A GPU's fast kernels need rows of a multiple of this, which a vocabulary seldom is.
_GPU_ALIGNMENT = 8


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch gives fp32 to MKL, which on AMD's chips leaves half of each vector unused."""
    if (
        _HAS_WIDE_ONEDNN
        and inputs.is_cpu
        and not torch.is_grad_enabled()
        and not torch.is_autocast_enabled("cpu")
        and inputs.numel() * weight.size(0) >= _FEWEST_FOR_ONEDNN
    ):
        product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return product
    if inputs.is_cuda and (spare := -weight.size(0) % _GPU_ALIGNMENT):
        bias = None if bias is None else functional.pad(bias, (0, spare))
        return linear(inputs, functional.pad(weight, (0, 0, 0, spare)), bias)[..., :-spare]
    return functional.linear(inputs, weight, bias)


class Matrix(nn.Linear):
    """A linear layer with no bias. These are what Muon trains."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight)
