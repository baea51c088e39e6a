"""A CUDA graph's rules on a CPU: recording changes nothing, and replaying runs no Python."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default, "it asked for a value"
        if operation._schema.is_mutable:
            self.overwritten.append((arguments[0], arguments[0].clone()))
        result = operation(*arguments, **options or {})
        self.calls.append((operation, arguments, options or {}, result))
        return result

    def __exit__(self, *error):
        super().__exit__(*error)
        with torch.inference_mode():
            for tensor, before in reversed(self.overwritten):
                tensor.copy_(before)

    @torch.inference_mode()
    def replay(self):
        for operation, arguments, options, result in self.calls:
            anew = operation(*arguments, **options)
            for recorded, tensor in zip(tree_leaves(result), tree_leaves(anew), strict=True):
                if torch.is_tensor(tensor) and recorded.data_ptr() != tensor.data_ptr():
                    recorded.copy_(tensor)


def stand_in(monkeypatch):
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "graph", lambda graph, *pool, **mode: graph)
    monkeypatch.setattr(torch.cuda, "graph_pool_handle", lambda: None)
