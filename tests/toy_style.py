"""Base models and a corpus small enough to train in seconds, through the real code."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    BertConfig,
    BertForMaskedLM,
    BertTokenizer,
    PreTrainedTokenizerFast,
    Qwen3Config,
    Qwen3ForCausalLM,
)

from shiyun.core.stages import stage_places
from shiyun.core.task import Worker
from shiyun.corpora.free_verse import romanian
from shiyun.style.task import TASK

TINY = {
    "model.precision": "fp32",
    "adapt.paragraphs": 6,
    "adapt.poems": 4,
    "sft.epochs": 1,
    "sft.learning_rate": 0.003,
    "pairs.prompts": 20,
    "pairs.samples": 2,
    "pairs.tokens": 16,
    "dpo.batch": 4,
    "dpo.learning_rate": 0.001,
    "sampling.poems": 6,
}
SHAPE = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1}
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def rows(count=40):
    """The first lines of real poems."""
    return [
        {"poem": "\n".join(poem.text.splitlines()[:3]), "title": poem.title, "theme": poem.theme}
        for poem in romanian()[:count]
    ]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def tiny_bert(folder):
    characters = sorted(set("".join(row["poem"] for row in rows())) - set("\n“”—…"))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(tokens), num_attention_heads=2, **SHAPE)
    BertForMaskedLM(config).save_pretrained(folder)
    return folder


def tiny_qwen(folder):
    learned = ByteLevelBPETokenizer()
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    texts = [row["poem"] for row in rows()]
    learned.train_from_iterator(texts, 1200, 1, show_progress=False, special_tokens=special)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=learned._tokenizer, eos_token="<|im_end|>", pad_token="<|endoftext|>"
    )
    tokenizer.chat_template = CHAT_TEMPLATE
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}
    Qwen3ForCausalLM(Qwen3Config(vocab_size=1216, **heads, **SHAPE)).save_pretrained(folder)
    return folder


def settings(folder, base, **changes):
    poems = write_rows(folder / "poems.jsonl", rows())
    return TINY | {"name": "style", "model.base": str(base), "data.poems": poems} | changes


def plain_log_probability(network, prompt, completion):
    with torch.no_grad():
        logits = network(torch.tensor([prompt + completion])).logits[0].log_softmax(-1)
    return sum(float(logits[len(prompt) - 1 + n, token]) for n, token in enumerate(completion))


def distance(*folders):
    one, other = (load_file(folder / "model.safetensors") for folder in folders)
    return sum(float((one[name] - other[name]).square().sum()) for name in one) ** 0.5


class Run:
    """A whole run in this process. `reports` has those of its last step."""

    def __init__(self, folder, base, **changes):
        folder.mkdir(exist_ok=True)
        self.config = TASK.config.resolve(settings(folder, base, **changes))
        self.corpus, self.stages, self.reports = TASK.prepare(self.config), {}, []
        for stage, place in stage_places("style", TASK.stages(self.config, self.corpus)):
            kept = Path(place.path)
            if not kept.exists():
                stage.run(self.config, self.corpus, kept, Worker(stages=dict(self.stages)))
            self.stages[stage.name] = kept
        self.folder = folder / "model"
        worker = Worker(self.reports.append, stages=self.stages)
        TASK.train(self.config, self.corpus, self.folder, worker)
        self.composer = TASK.load(self.folder)
