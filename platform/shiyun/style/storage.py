"""A trained style model, and its folder. transformers can open the folder too."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel
from safetensors.numpy import load_file, save_file
from transformers import GenerationConfig

from shiyun.core.files import atomically
from shiyun.core.model_folder import seal, verify
from shiyun.scoring.recital import Runs
from shiyun.style.base_models import open_pretrained
from shiyun.style.config import Sampling, StyleConfig
from shiyun.style.language_model import LanguageModel

TASK_NAME = "style"
_CARD, _RUNS = "style.json", "runs.safetensors"


class Card(BaseModel):
    """What is known of a model besides its weights."""

    label: str
    max_length: int
    most_tokens: int  # of one poem
    sampling: Sampling
    themes: dict[str, int]  # how many training poems had each. "" is none
    codes: int = 0
    preferences: dict[str, int] = {}  # how many pairs came from each source
    metrics: dict[str, float] = {}  # those that only training could measure
    # What it was selected on, and what it defends its place as champion on.
    validation: list[str]


@dataclass(frozen=True)
class Trained:
    model: LanguageModel
    card: Card
    runs: Runs


def save(trained: Trained, folder: Path, config: StyleConfig, fingerprints: dict[str, str]) -> None:
    network, tokenizer, card = trained.model.network, trained.model.tokenizer, trained.card
    special = {name: getattr(tokenizer, name) for name in ("eos_token_id", "pad_token_id")}
    network.generation_config = GenerationConfig(
        do_sample=True,
        temperature=card.sampling.temperature,
        top_p=card.sampling.top_p,
        top_k=0,
        max_new_tokens=card.most_tokens,
        **special,
    )
    with atomically(folder) as draft:
        network.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
        save_file(vars(trained.runs), draft / _RUNS)
        (draft / _CARD).write_text(card.model_dump_json(), encoding="utf-8")
        seal(draft, TASK_NAME, config, fingerprints)


def load(folder: Path, device: str) -> Trained:
    verify(folder)
    card = Card.model_validate_json((folder / _CARD).read_bytes())
    network, tokenizer = open_pretrained(folder)
    model = LanguageModel(network.to(device), tokenizer, card.label, card.max_length)
    return Trained(model, card, Runs(**load_file(folder / _RUNS)))
