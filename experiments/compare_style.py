#!/usr/bin/env python
"""What does each step add to a style?

The pretrained model, SFT, DPO and the baseline SPG each write three sets of 50 poems, from other
seeds than a sweep selects on. They are measured against the test poems, beside real ones. The
report's folder holds each system's poems, ready for `shiyun study create`.
"""

from shiyun.cli.experiment import run_style_comparison

if __name__ == "__main__":
    run_style_comparison(
        base={"profile": "quick", "sampling.poems": 150, "sampling.seed": 1},
        recipes=["spg", "dpo", "sft", "pretrained"],
        about=__doc__,
    )
