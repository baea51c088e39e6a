"""A training step against Bart's, and against the machine's peak. It uses a GPU if there is one."""

from collections.abc import Callable, Iterator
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
PAPERS_SENTENCES = 35 * 210_000
# The paper's own batch, and one that fills a GPU.
BATCHES = {"cpu": (32,), "cuda": (32, 256)}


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
    default, on_gpu = QuatrainConfig.resolve(untrained), best_device() == "cuda"
    like_bart = untrained | {"recipe": "paper", "alpha3": 0, "train.translate_every": STEPS}
    papers = [
        QuatrainConfig.resolve(like_bart | {"train.paper_batch": batch})
        for batch in BATCHES[best_device()]
    ]
    sides = {"ours": partial(ours, papers, default, corpus), "bart": partial(peer, papers, corpus)}
    rates = race(sides, repeats)

    for batch in BATCHES[best_device()]:
        characters = 2 * batch * (32 + fmean(map(len, corpus.prose)))
        mine, theirs = (rates[side, str(batch)] for side in sides)
        work, target = f"a full step at batch {batch}, characters a second", 3 if on_gpu else 2
        yield Row(work, "Bart with generate", mine * characters, theirs * characters, target)
        if profile == "full":
            minutes = mine.inverted() * (PAPERS_SENTENCES / batch / 60)
            work = f"the paper's training at batch {batch}, minutes"
            yield Row(work, "the target", minutes, Figures([15]), 1, at_most=True)
    work, share = "warm-start steps, GFLOP a second", 0.35 if on_gpu else 0.5
    yield Row(work, "matrix products", rates["ours", "forced"], rates["ours", "peak"], share)


def ours(papers: list[QuatrainConfig], default: QuatrainConfig, corpus: QuatrainCorpus) -> Works:
    keep_freed_memory()
    device = best_device()
    worker = Worker(device=device)
    # On a GPU, the round of warming up must meet most shapes, since each is recorded once.
    longer = 8 if device == "cuda" else 1

    def taking(count: int, config: QuatrainConfig, learner: Learner) -> Callable[[], int]:
        steps = Steps(learner, config, corpus, worker)

        def take() -> int:
            for _ in range(count):
                steps.take()
            steps.metrics()  # which waits for a GPU
            return count

        return take

    learner = Learner.start(default, corpus, device)
    with FlopCounterMode(display=False) as counter, torch.compiler.set_stance("force_eager"):
        taking(FORCED_STEPS, default, replace(learner, graphs=None))()
    gigaflops = counter.get_total_flops() / FORCED_STEPS / 1e9
    forced = taking(FORCED_STEPS * longer, default, learner)
    size = 8192 if device == "cuda" else 2048
    matrix = torch.randn(size, size, device=device, dtype=training_dtype(torch.device(device)))

    def multiply() -> float:
        float(torch.stack([(matrix @ matrix)[0, 0] for _ in range(8)]).sum())
        return 8 * 2 * size**3 / 1e9

    return {"forced": lambda: forced() * gigaflops, "peak": multiply} | {
        str(config.train.paper_batch): taking(
            STEPS * longer, config, _long_winded(Learner.start(config, corpus, device))
        )
        for config in papers
    }


def _long_winded(learner: Learner) -> Learner:
    """Knowing how often prose ends, it would stop sooner than Bart is made to."""
    head = learner.model.prose.head
    head.bias.data[END_ID - head.ids.start] = IMPOSSIBLE
    return learner


def peer(papers: list[QuatrainConfig], corpus: QuatrainCorpus) -> Works:
    device, random, config = torch.device(best_device()), Random(0), papers[0]
    vocabulary = Vocabulary.count(corpus.poems, corpus.prose, config.data.characters)
    network, dtype = bart(config.model, vocabulary).to(device), training_dtype(device)
    optimizer = torch.optim.Adam(network.parameters(), config.train.learning_rate, fused=True)

    def loss(sources: torch.Tensor, targets: list[str]) -> torch.Tensor:
        labels, sources = vocabulary.encode([text + END for text in targets]), sources.to(device)
        labels = labels.masked_fill(labels == FILLER_ID, -100).to(device)
        return network(sources, attention_mask=sources != FILLER_ID, labels=labels).loss

    def take(count: int) -> int:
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

    return {str(each.train.paper_batch): partial(take, each.train.paper_batch) for each in papers}
