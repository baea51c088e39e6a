"""Supervised training: on general text, to teach BERT to write, and then on the style's poems."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from datasets import Dataset
from trl import SFTConfig, SFTTrainer

from shiyun.core.errors import UserError
from shiyun.core.task import Worker
from shiyun.corpora.free_verse import Poem
from shiyun.style.config import StyleConfig
from shiyun.style.data import StyleCorpus
from shiyun.style.language_model import LanguageModel
from shiyun.style.prompts import Prompt, text_ids
from shiyun.style.trainers import Row, arguments, fit, in_batches, lora
from shiyun.text.images import Lexicon, lexicon

IGNORED = -100
# Together they are about as long as a poem.
_PARAGRAPHS_A_ROW = 3


def adapt(model: LanguageModel, config: StyleConfig, corpus: StyleCorpus, worker: Worker) -> None:
    """Prose, then general verse. The style is not seen, so this gives the "pretrained" model."""
    adapting, random, tokenizer = config.adapt, Random(config.seed), model.tokenizer
    paragraphs = _drawn(corpus.prose, adapting.paragraphs, random)
    starts = range(0, len(paragraphs), _PARAGRAPHS_A_ROW)
    texts = ("\n".join(paragraphs[start : start + _PARAGRAPHS_A_ROW]) for start in starts)
    prose = [_row([tokenizer.bos_token_id], text_ids(tokenizer, text)) for text in texts]
    verse = [
        example(replace(model, label=""), prompt_for(poem, lexicon(), random), poem.text)
        for poem in _drawn(corpus.verse, adapting.poems, random)
    ]
    rows = [
        {name: ids[: model.max_length] for name, ids in row.items()}
        for part in (prose, verse)
        for row in in_batches(part, adapting.batch, random)
    ]
    supervise(
        model, rows, arguments(config, worker, adapting.batch, adapting.learning_rate), worker
    )


def fine_tune(
    model: LanguageModel, config: StyleConfig, corpus: StyleCorpus, worker: Worker
) -> dict[str, float]:
    """Gives the count of poems that were too long for the model."""
    sft, random = config.sft, Random(config.seed)
    epochs = [poem_rows(model, corpus, random) for _ in range(sft.epochs)]
    rows = [row for epoch in epochs for row in in_batches(epoch, sft.batch, random)]
    settings = arguments(config, worker, sft.batch, sft.learning_rate)
    valid = [example(model, Prompt(poem.theme), poem.text) for poem in corpus.valid]
    if valid := [row for row in valid if len(row["input_ids"]) <= model.max_length]:
        settings |= {"eval_strategy": "steps", "eval_steps": len(rows) // sft.batch // sft.epochs}
    held_out = Dataset.from_list(valid) if valid else None
    supervise(model, rows, settings, worker, eval_dataset=held_out, peft_config=lora(config))
    return {"poems_too_long": len(corpus.train) - min(map(len, epochs))}


def poem_rows(
    model: LanguageModel, corpus: StyleCorpus, random: Random, codes: int = 0
) -> list[Row]:
    """Each poem under a prompt drawn afresh, and under a random style code if there are any."""
    rows = []
    for poem in corpus.train:
        prompt = prompt_for(poem, lexicon(corpus.lexicon), random)
        prompt = replace(prompt, code=random.randrange(codes)) if codes else prompt
        tries = (example(model, each, poem.text) for each in (prompt, replace(prompt, subject="")))
        if row := next((row for row in tries if len(row["input_ids"]) <= model.max_length), None):
            rows.append(row | {"code": prompt.code} if codes else row)
    if not rows:
        raise UserError(f"Every poem is longer than the model's {model.max_length} tokens.")
    return rows


def prompt_for(poem: Poem, images: Lexicon, random: Random) -> Prompt:
    """An instruction that this poem answers: its subject is the title, an image in it, or none."""
    named = [image for image in images.images_in(poem.text) if image in poem.text] or [""]
    subject = random.choice(["", poem.title, random.choice(named)])
    return Prompt(poem.theme if random.random() < 0.85 else "", subject)


def example(model: LanguageModel, prompt: Prompt, poem: str) -> Row:
    return _row(model.prompt_ids(prompt), text_ids(model.tokenizer, poem, ends=True))


def supervise(
    model: LanguageModel,
    rows: list[Row],
    settings: Row,
    worker: Worker,
    trainer: Any = SFTTrainer,
    **more: Any,
) -> None:
    def make_trainer() -> Any:
        return trainer(
            model.network,
            args=SFTConfig(**settings, dataset_kwargs={"skip_prepare_dataset": True}),
            train_dataset=Dataset.from_list(rows),
            processing_class=model.tokenizer,
            **more,
        )

    fit(model.network, make_trainer, worker)


def _drawn(texts: Sequence[Any], count: int, random: Random) -> list[Any]:
    """Each once, before any comes again."""
    epochs = (random.sample(texts, len(texts)) for _ in range(0, count, len(texts)))
    return [text for epoch in epochs for text in epoch][:count]


def _row(prompt: list[int], completion: list[int]) -> Row:
    return {"input_ids": prompt + completion, "labels": [IGNORED] * len(prompt) + completion}
