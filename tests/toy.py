"""A corpus and a model small enough to train in seconds, through the real code."""

import json
from pathlib import Path
from random import Random

from shiyun.core.task import Worker
from shiyun.corpora.cleaning import Pair
from shiyun.corpora.prose import starter_prose
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus
from shiyun.quatrain.task import TASK
from shiyun.text.characters import han_only
from shiyun.text.forms import lines_of, punctuate

ROOT = Path(__file__).parents[1]
CLASSICS = (ROOT / "tests/data/poems.txt").read_text("utf-8").split()
TEXT = "秋天的傍晚，我独自站在江边，看着远处的青山和白云，想起了千里之外的故乡。"

TINY = {
    "model.width": 32,
    "model.heads": 2,
    "model.feed_forward": 64,
    "model.encoder_layers": 2,
    "model.decoder_layers": 2,
    "model.shared_layers": 1,
    "train.steps": 6,
    "train.warm_share": 0.5,
    "train.batch": 16,
    "train.paper_batch": 4,
    "train.validations": 2,
    "train.precision": "fp32",
    "data.characters": 400,
}
# Long enough to learn to copy.
TRAINED = {"train.steps": 120, "train.warm_share": 0.97}


def poems(count, seed=0):
    """Nonsense verse in both forms, from the characters of real poems."""
    random, characters = Random(seed), han_only("".join(CLASSICS)) + "你的"
    return [
        punctuate("".join(random.choices(characters, k=20 if n % 4 == 0 else 28)))
        for n in range(count)
    ]


def pairs(count, seed):
    def loosen(line):
        return f"那{line[:2]}的{line[2:4]}在{line[4:]}了，"

    return [
        Pair("".join(map(loosen, lines_of(poem)))[:-1] + "。", poem) for poem in poems(count, seed)
    ]


def corpus(**changes):
    parts = {
        "poems": poems(400),
        "halves": [],
        "prose": starter_prose().kept[:60],
        "valid": pairs(16, seed=1),
        "test": pairs(8, seed=2),
    }
    return QuatrainCorpus(**parts | changes)


def config(**settings):
    return QuatrainConfig.resolve(TINY | settings)


def train_into(folder, data=None, **settings):
    TASK.train(config(**settings), data or corpus(), folder, Worker())
    return folder


def write_pairs(path, rows):
    path.write_text("\n".join(json.dumps(pair._asdict()) for pair in rows))
    return path


def files_in(folder):
    """The toy corpus as a user's files, and the arguments that train on them from `folder`."""
    (folder / "poems.txt").write_text("\n".join(poems(400)), encoding="utf-8")
    write_pairs(folder / "valid.jsonl", pairs(16, seed=1))
    return {"data.poems": folder / "poems.txt", "data.valid": folder / "valid.jsonl"}


def arguments(settings):
    return [f"{key}={value}" for key, value in settings.items()]
