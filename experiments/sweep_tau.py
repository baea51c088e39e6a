#!/usr/bin/env python
"""Does the repetition loss cure over-translation, and at what threshold?

Prose sampled from a poem is discouraged where its repetition ratio is above τ. So the values
tried centre on the ratio of the training prose, and a trial without the loss stands beside them.
All share one warm start.
"""

from statistics import fmean
from typing import Any

from shiyun.cli.experiment import run_sweep
from shiyun.scoring.repetition import repetition_ratio


def around_the_prose(corpus: Any) -> dict[str, list[float]]:
    own = fmean(map(repetition_ratio, corpus.prose))
    return {"tau": sorted({round(min(1, own * times), 3) for times in (0, 0.5, 0.75, 1, 1.5, 2)})}


if __name__ == "__main__":
    run_sweep(
        task="quatrain",
        base={"profile": "quick"},
        space=around_the_prose,
        baseline={"alpha3": 0},
        about=__doc__,
    )
