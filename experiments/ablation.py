#!/usr/bin/env python
"""What does each part of the model earn?

The first five arms are the paper's Table 3. Then comes our default recipe, and that recipe without
each of its additions. All have the same size and number of steps, and are decoded without
metre. Nothing is promoted.
"""

from shiyun.cli.experiment import run_comparison

PLAIN = {"recipe": "paper", "padding": "none", "alpha3": 0}
OURS = {"against": "ours"}

if __name__ == "__main__":
    run_comparison(
        task="quatrain",
        base={"profile": "quick", "decoding": "plain", "seeds": 3},
        arms={
            "LSTM": PLAIN | {"model.layers": "lstm", "against": "Transformer"},
            "Transformer": PLAIN,
            "+Anti OT": PLAIN | {"alpha3": 1, "against": "Transformer"},
            "+Anti UT": PLAIN | {"padding": "2-2-3", "against": "Transformer"},
            "+Anti OT&UT": {"recipe": "paper", "against": "Transformer"},
            "ours": {"against": "+Anti OT&UT"},
            "no warm start": OURS | {"train.warm_share": 0},
            "no copy head": OURS | {"model.copy_head": False},
            "no backward lines": OURS | {"model.backwards": False},
            "no pair prior": OURS | {"model.pair_prior": False},
            "random embeddings": OURS | {"train.embeddings": "random"},
            "Adam for Muon": OURS | {"train.optimizer": "adam"},
            "signed repetition": OURS | {"repetition": "signed"},
            "no regulated halves": OURS | {"data.regulated": False},
        },
        about=__doc__,
    )
