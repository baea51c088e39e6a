"""A training step against Bart's, and against the machine's peak. It uses a GPU if there is one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from random import Random
from statistics import fmean

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.bart import bart, generate
from benchmarks.race import Figures, Row, Setting, Works, race
from shiyun.core.hardware import best_device, keep_freed_memory, training_dtype
from shiyun.core.task import Worker
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus, prepare_corpus
from shiyun.quatrain.head import IMPOSSIBLE
from shiyun.quatrain.learner import Learner
from shiyun.quatrain.noise import corrupt
from shiyun.quatrain.padding import pad
from shiyun.quatrain.sampling import LONGEST_PROSE, TEMPERATURE
from shiyun.quatrain.training import Steps
from shiyun.quatrain.vocabulary import END, END_ID, FILLER_ID, Vocabulary
from shiyun.text.forms import form_of

STEPS, FORCED_STEPS = 4, 16
PAPERS_BATCH, PAPERS_SENTENCES = 32, 35 * 210_000


def measure(setting: Setting) -> Iterator[Row]:
    return compare(setting.profile, corpus_for(setting.profile), setting.repeats)


def corpus_for(profile: str) -> QuatrainCorpus:
    """Speed does not depend on how much there is to read, so the books are not fetched."""
    small = {"profile": profile, "data.books": "none", "data.regulated": False}
    corpus = prepare_corpus(QuatrainConfig.resolve(small).data)
    return replace(corpus, poems=[poem for poem in corpus.poems if form_of(poem) == "qijue"])


def compare(profile: str, corpus: QuatrainCorpus, repeats: int) -> Iterator[Row]:
    # Both models stay untrained, so both write prose to its full length.
    untrained = {"profile": profile, "train.learning_rate": 1e-9, "train.embeddings": "random"}
    default = QuatrainConfig.resolve(untrained)
    like_bart = {"recipe": "paper", "alpha3": 0, "train.translate_every": STEPS}
    paper = QuatrainConfig.resolve(untrained | like_bart | {"train.paper_batch": PAPERS_BATCH})
    sides = {"ours": partial(ours, paper, default, corpus), "bart": partial(peer, paper, corpus)}
    rates = race(sides, repeats)

    characters = 2 * paper.train.paper_batch * (32 + fmean(map(len, corpus.prose)))
    full = [
        Figures([v * characters for v in rates[s, "full"].values], rates[s, "full"].peak_mb)
        for s in sides
    ]
    target = 3 if best_device() == "cuda" else 2
    yield Row(
        "a full training step, characters a second", "Bart with generate", full[0], full[1], target
    )
    share = 0.35 if best_device() == "cuda" else 0.5
    work = "warm-start steps, GFLOP a second"
    yield Row(work, "matrix products", rates["ours", "forced"], rates["ours", "peak"], share)
    if profile == "full":
        steps = PAPERS_SENTENCES / paper.train.paper_batch
        minutes = Figures([steps / rate / 60 for rate in rates["ours", "full"].values])
        yield Row(
            f"the paper's training at batch {paper.train.paper_batch}, minutes", None, minutes
        )


def ours(paper: QuatrainConfig, default: QuatrainConfig, corpus: QuatrainCorpus) -> Works:
    keep_freed_memory()
    device = best_device()
    worker = Worker(device=device)
    full, forced = (
        Steps(_long_winded(Learner.start(config, corpus, device)), config, corpus, worker)
        for config in (paper, default)
    )

    def take(steps: Steps, count: int) -> int:
        for _ in range(count):
            steps.take()
        steps.metrics()  # which waits for a GPU
        return count

    with FlopCounterMode(display=False) as counter:
        take(forced, FORCED_STEPS)
    gigaflops = counter.get_total_flops() / FORCED_STEPS / 1e9
    size = 8192 if device == "cuda" else 2048
    matrix = torch.randn(size, size, device=device, dtype=training_dtype(torch.device(device)))

    def multiply() -> float:
        float(torch.stack([(matrix @ matrix)[0, 0] for _ in range(8)]).sum())
        return 8 * 2 * size**3 / 1e9

    return {
        "full": partial(take, full, STEPS),
        "forced": lambda: take(forced, FORCED_STEPS) * gigaflops,
        "peak": multiply,
    }


def _long_winded(learner: Learner) -> Learner:
    """Knowing how often prose ends, it would stop sooner than Bart is made to."""
    head = learner.model.prose.head
    head.bias.data[END_ID - head.ids.start] = IMPOSSIBLE
    return learner


def peer(config: QuatrainConfig, corpus: QuatrainCorpus) -> Works:
    device, random, count = torch.device(best_device()), Random(0), config.train.paper_batch
    vocabulary = Vocabulary.count(corpus.poems, corpus.prose, config.data.characters)
    network, dtype = bart(config.model, vocabulary).to(device), training_dtype(device)
    optimizer = torch.optim.Adam(network.parameters(), config.train.learning_rate, fused=True)

    def loss(sources: torch.Tensor, targets: list[str]) -> torch.Tensor:
        labels, sources = vocabulary.encode([text + END for text in targets]), sources.to(device)
        labels = labels.masked_fill(labels == FILLER_ID, -100).to(device)
        return network(sources, attention_mask=sources != FILLER_ID, labels=labels).loss

    def take() -> int:
        for _ in range(STEPS):
            poems = [pad(poem, config.padding) for poem in random.choices(corpus.poems, k=count)]
            prose = random.choices(corpus.prose, k=count)
            sampled = {"do_sample": True, "top_k": 16, "temperature": TEMPERATURE}
            with torch.autocast(device.type, dtype, dtype != torch.float32, cache_enabled=False):
                as_prose = generate(network, vocabulary.encode(poems), LONGEST_PROSE, **sampled)
                as_poems = generate(network, vocabulary.encode(prose), len(poems[0]))
                total = loss(as_prose, poems) + loss(as_poems, prose)
                for texts in (poems, prose):
                    noisy = [corrupt(text, config.noise, random) for text in texts]
                    total = total + loss(vocabulary.encode(noisy), texts)
            total.backward()
            optimizer.step()
            optimizer.zero_grad()
        float(total.detach())  # which waits for a GPU
        return STEPS

    return {"full": take}
