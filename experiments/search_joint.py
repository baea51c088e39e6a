#!/usr/bin/env python
"""Which τ and α weights work best together?

Optuna chooses each trial from the results so far, and ASHA stops the worse half by validation loss,
a quarter of the way through and again at half way. All share one warm start.
"""

from shiyun.cli.experiment import run_sweep

WEIGHT = {"low": 0.01, "high": 1.0, "log": True}

if __name__ == "__main__":
    run_sweep(
        task="quatrain",
        # Enough validations that several fall after the warm start.
        base={"profile": "quick", "train.validations": 27},
        space={
            "tau": {"low": 0.05, "high": 0.45},
            "alpha1": WEIGHT,
            "alpha2": WEIGHT,
            "alpha3": WEIGHT,
        },
        trials=16,
        about=__doc__,
    )
