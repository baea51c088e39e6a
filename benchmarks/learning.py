"""The time to BLEU 10, by the default recipe and by the paper's, on the validation paraphrases."""

import math
import time
from collections.abc import Iterator

from benchmarks.race import Figures, Row, Setting
from shiyun.core.hardware import best_device, keep_freed_memory
from shiyun.core.task import Worker
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus, prepare_corpus
from shiyun.quatrain.evaluation import scorecard
from shiyun.quatrain.learner import Learner
from shiyun.quatrain.memory import Memory
from shiyun.quatrain.storage import Trained
from shiyun.quatrain.training import Steps
from shiyun.quatrain.writer import QuatrainWriter

GOAL, TARGET = 10, 20
_GROWTH = 1.5


def measure(setting: Setting) -> Iterator[Row]:
    """The paper's recipe is given TARGET times as long. If it has not arrived, that is a bound."""
    keep_freed_memory()
    ours, paper = (
        QuatrainConfig.resolve({"profile": setting.profile, "recipe": recipe, "train.steps": 10**5})
        for recipe in ("default", "paper")
    )
    corpus = prepare_corpus(ours.data)
    took = list(_curve(ours, corpus, math.inf))[-1][0]
    curve = list(_curve(paper, corpus, TARGET * took))
    for spent, metrics in (curve[0], curve[-1]):
        for name in ("bleu", "perplexity"):
            yield Row(f"recipe=paper after {spent:.0f} s, {name}", None, Figures([metrics[name]]))
    spent, arrived = curve[-1][0], curve[-1][1]["bleu"] >= GOAL
    peer = "recipe=paper" + ("" if arrived else ", which had not arrived")
    work = f"arrivals at BLEU {GOAL} an hour"
    yield Row(work, peer, Figures([3600 / took]), Figures([3600 / spent]), TARGET)


def _curve(
    config: QuatrainConfig, corpus: QuatrainCorpus, most_seconds: float
) -> Iterator[tuple[float, dict[str, float]]]:
    """Seconds of training, with setting up but not scoring, and the scores by plain beam search."""
    memory, started = Memory.of(corpus.poems, [], corpus.prose), time.perf_counter()
    learner = Learner.start(config, corpus, best_device())
    steps, due = Steps(learner, config, corpus, Worker(device=best_device())), 20.0
    while True:
        steps.take()
        spent = time.perf_counter() - started
        if learner.step >= due or spent >= most_seconds:
            writer = QuatrainWriter(Trained(learner.model.eval(), learner.codec, memory, []), "")
            metrics = scorecard(writer, corpus.valid, plain=True).metrics
            yield spent, metrics
            if metrics["bleu"] >= GOAL or spent >= most_seconds:
                return
            learner.model.train()
            started, due = time.perf_counter() - spent, due * _GROWTH
