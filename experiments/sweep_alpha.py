#!/usr/bin/env python
"""How much should denoising (α1), back-translation (α2) and the repetition loss (α3) weigh?

Several numbers are a schedule: the weight passes through them at even intervals. That of α1 here is
the paper's authors' own. The baseline has none of the three, and all share one warm start.
"""

from shiyun.cli.experiment import run_sweep

if __name__ == "__main__":
    run_sweep(
        task="quatrain",
        base={"profile": "quick"},
        space={
            "alpha1": [0.1, "1,0.1,0.05,0"],
            "alpha2": [0.1, 1, "0,1"],
            "alpha3": [0.1, "0,1"],
        },
        baseline={"alpha1": 0, "alpha2": 0, "alpha3": 0},
        about=__doc__,
    )
