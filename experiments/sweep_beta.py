#!/usr/bin/env python
"""How far should DPO let a model move from its SFT self?

β is the price of moving: a low one follows the preferences further, and may cost fluency and
variety. All trials share one SFT model, one set of pairs and their reference log-probabilities.
They are ranked by style on the validation poems, with the SFT model as a candidate, and the best
challenges the champion.
"""

from shiyun.cli.experiment import run_sweep

if __name__ == "__main__":
    run_sweep(
        task="style",
        base={"profile": "quick"},
        space={"beta": [0.03, 0.1, 0.3, 1.0]},
        baseline={"recipe": "sft"},
        about=__doc__,
    )
