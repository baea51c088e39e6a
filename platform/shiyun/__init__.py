"""Shiyun (诗云): train, compare and serve Chinese poetry models."""

import os
from typing import Any

# By default torch's threads spin for milliseconds as they wait for each other, which makes them a
# hundred times slower when anything else wants a core. It is read when torch is first imported.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")


def load(model: str | os.PathLike[str] = "quatrain@champion") -> Any:
    """Open a model folder, or a registry name such as `quatrain@champion` or `quatrain@3`."""
    # Imported here so that `import shiyun` costs nothing.
    from shiyun.workflows.loading import load_model

    return load_model(str(model))
