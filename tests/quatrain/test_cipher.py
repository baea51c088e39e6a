"""The paper's losses alone learn to translate, from texts of which none is paired with another."""

from random import Random
from statistics import fmean

import toy
from shiyun.core.task import Worker
from shiyun.corpora.cleaning import Pair
from shiyun.quatrain.sampling import translate
from shiyun.quatrain.training import train
from shiyun.text.forms import punctuate

# Prose spells some characters otherwise. Only their neighbours tell which is which.
LINES = "青山来白鹭 流水去人家 春风生绿草 明月照高楼 落花开晚径 浮云过远天".split()
CIPHER = str.maketrans("山水风月花云鹭家草楼径天", "甲乙丙丁戊己庚辛壬癸子丑")


def poems(count, seed):
    random = Random(seed)
    return [punctuate("".join(random.choices(LINES, k=4))) for _ in range(count)]


def test_the_papers_recipe_breaks_a_cipher():
    held_out = [Pair(poem.translate(CIPHER), poem) for poem in poems(50, seed=2)]
    prose = [poem.translate(CIPHER) for poem in poems(1000, seed=1)]
    corpus = toy.corpus(poems=poems(1000, seed=0), prose=prose, valid=held_out)
    settings = {
        "alpha2": "0,0,1",
        "alpha3": 0,
        "model.heads": 4,
        "model.encoder_layers": 1,
        "model.decoder_layers": 1,
        "noise.blank": 0.15,
        "noise.drop": 0,
        "noise.swap": 0,
        "train.steps": 400,
        "train.warm_share": 0,
        "train.paper_batch": 16,
        "train.learning_rate": 0.01,
        "train.translate_every": 8,
    }
    learner = train(toy.config(recipe="paper", padding="none", **settings), corpus, Worker())
    sources = [pair.vernacular for pair in held_out]
    written = translate(learner.model, learner.codec, sources, ("prose", "wujue"))
    deciphered = fmean(
        ours == right
        for pair, poem in zip(held_out, written, strict=True)
        for given, right, ours in zip(*pair, poem, strict=True)
        if given != right
    )
    # Copying gets none of these, and a poem that ignores its input gets a sixth.
    assert deciphered > 0.9
