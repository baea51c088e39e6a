#!/usr/bin/env python
"""Does it matter where a poem is padded?

The paper pads each phrase of a line to twice its length, so that a poem is about as long as its
vernacular. It finds that the poets' own 2-2-3 phrasing helps and that other cuts do not. This
trains one model for each schema, ranks them by validation BLEU, and lets the best challenge the
champion.
"""

from shiyun.cli.experiment import run_sweep

if __name__ == "__main__":
    run_sweep(
        task="quatrain",
        base={"profile": "quick"},
        space={"padding": ["none", "2-2-3", "2-3-2", "3-2-2"]},
        about=__doc__,
    )
