"""The paper's losses alone learn to translate, from texts of which none is paired with another."""

from random import Random
from statistics import fmean

import toy
from shiyun.core.task import Worker
from shiyun.corpora.cleaning import Pair
from shiyun.quatrain.sampling import translate
from shiyun.quatrain.training import train
from shiyun.text.forms import punctuate

# Prose spells a third of the characters otherwise. Only their neighbours tell which is which.
VERSE = "山水风月花云天江春秋雨雪"
CIPHER = str.maketrans("春秋雨雪", "甲乙丙丁")


def poems(count, seed):
    random, made = Random(seed), []
    for _ in range(count):
        places = [random.randrange(12)]
        while len(places) < 20:
            places.append((places[-1] + random.choice([1, 4, 7])) % 12)
        made.append(punctuate("".join(VERSE[place] for place in places)))
    return made


def test_the_papers_recipe_breaks_a_cipher():
    held_out = [Pair(poem.translate(CIPHER), poem) for poem in poems(50, seed=2)]
    prose = [poem.translate(CIPHER) for poem in poems(1000, seed=1)]
    corpus = toy.corpus(poems=poems(1000, seed=0), prose=prose, valid=held_out)
    settings = {
        "train.steps": 300,
        "train.warm_share": 0,
        "train.paper_batch": 16,
        "train.learning_rate": 0.005,
        "train.translate_every": 4,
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
    # Copying gets none of these, and knowing only which four they are gets a quarter.
    assert deciphered > 0.8
