"""Writing quatrains, against transformers' `generate` and CTranslate2."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks import bart
from benchmarks.race import Row, Setting, Works, race
from shiyun.core.hardware import best_device
from shiyun.corpora.cleaning import Pair
from shiyun.corpora.prose import starter_prose
from shiyun.quatrain.evaluation import brief_of
from shiyun.quatrain.guide import Lore
from shiyun.quatrain.padding import pad
from shiyun.quatrain.sampling import translate
from shiyun.quatrain.search import BEAM, search
from shiyun.quatrain.storage import Trained
from shiyun.quatrain.task import TASK
from shiyun.text.forms import punctuate

BATCHES = (1, 32)
_TEXTS = {1: 6, 32: 32}
_WAYS = {"greedy": 1, f"beam {BEAM}": BEAM}


def measure(setting: Setting) -> Iterator[Row]:
    sides: dict[str, Callable[[Path], Works]] = {
        "ours": ours,
        "generate": with_generate,
        "CTranslate2": partial(with_ctranslate2, threads=torch.get_num_threads()),
        # With so small a model, a second thread can cost it more than it gives.
        "CTranslate2, one thread": partial(with_ctranslate2, threads=1),
    }
    rates = race(
        {name: partial(sides[name], setting.quatrain_folder) for name in sides}, setting.repeats
    )
    for peer, target in (("generate", 3), ("CTranslate2", 1), ("CTranslate2, one thread", 1)):
        for work in (f"{way}, batch {batch}" for way in _WAYS for batch in BATCHES):
            yield Row(
                f"{work}, quatrains a second", peer, rates["ours", work], rates[peer, work], target
            )
    for batch in BATCHES:
        full, plain = (
            rates["ours", f"{way}, batch {batch}"] for way in ("prosody", f"beam {BEAM}")
        )
        work = f"full prosody, batch {batch}, seconds a quatrain"
        yield Row(work, "our plain beam", full.inverted(), plain.inverted(), 1.3, at_most=True)


def ours(folder: Path) -> Works:
    trained = TASK.load(folder).trained
    model, codec, lore = (
        trained.model,
        trained.codec,
        Lore(trained.codec.vocabulary, trained.memory),
    )

    def beam(texts: Sequence[str], plain: bool) -> object:
        return search(model, codec, lore, [brief_of(Pair(text, ""), plain) for text in texts])

    return _works(
        {
            "greedy": lambda texts: translate(model, codec, texts, ("prose", "qijue")),
            f"beam {BEAM}": partial(beam, plain=True),
            "prosody": partial(beam, plain=False),
        }
    )


def with_generate(folder: Path) -> Works:
    trained = TASK.load(folder).trained
    vocabulary, length = trained.codec.vocabulary, positions(trained)
    network = bart.bart(trained.model.shape, vocabulary).to(best_device()).eval()
    write = partial(bart.write, network, vocabulary, length=length)
    return _works({way: partial(write, beam=beam) for way, beam in _WAYS.items()})


def with_ctranslate2(folder: Path, threads: int) -> Works:
    import ctranslate2
    from ctranslate2.converters.transformers import BartLoader
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    trained = TASK.load(folder).trained
    vocabulary, length = trained.codec.vocabulary, positions(trained)
    ids = {character: number for number, character in enumerate(vocabulary.characters)}
    special = {"unk_token": "?", "bos_token": "^", "eos_token": "$"}
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel(ids, "?")), **special
    )
    network = bart.bart(trained.model.shape, vocabulary)
    network.config.normalize_before = False
    converted = BartLoader()(network, tokenizer)
    converted.validate()
    converted.optimize()
    with TemporaryDirectory() as saved:
        converted.save(saved)
        translator = ctranslate2.Translator(saved, best_device(), intra_threads=threads)

    def write(texts: Sequence[str], beam: int) -> object:
        bounds = {"min_decoding_length": length, "max_decoding_length": length}
        return translator.translate_batch(list(map(list, texts)), beam_size=beam, **bounds)

    return _works({way: partial(write, beam=beam) for way, beam in _WAYS.items()})


def positions(trained: Trained) -> int:
    """Those that our decoder computes for a poem, with its pads and punctuation."""
    return len(pad(punctuate("诗" * 28), trained.codec.schema))


def _works(ways: dict[str, Callable[[Sequence[str]], object]]) -> Works:
    texts = starter_prose().kept

    def write(way: str, batch: int) -> int:
        for start in range(0, _TEXTS[batch], batch):
            ways[way](texts[start : start + batch])
        return _TEXTS[batch]

    return {
        f"{way}, batch {batch}": partial(write, way, batch) for way in ways for batch in BATCHES
    }
