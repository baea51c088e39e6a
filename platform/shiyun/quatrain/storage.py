"""A trained quatrain model, and its folder."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from shiyun.core.files import atomically
from shiyun.core.model_folder import seal, verify
from shiyun.corpora.cleaning import Pair
from shiyun.quatrain.codec import Codec
from shiyun.quatrain.config import QuatrainConfig, Shape
from shiyun.quatrain.memory import Memory
from shiyun.quatrain.model import Translator
from shiyun.quatrain.vocabulary import Vocabulary

TASK_NAME = "quatrain"
_WEIGHTS, _MEMORY = "weights.safetensors", "memory.safetensors"
_VOCABULARY, _VALIDATION = "vocabulary.json", "validation.json"


@dataclass(frozen=True)
class Trained:
    model: Translator
    codec: Codec
    memory: Memory
    # What it was selected on, and what it defends its place as champion on.
    validation: list[Pair]


def save(
    trained: Trained, folder: Path, config: QuatrainConfig, fingerprints: dict[str, str]
) -> None:
    vocabulary = trained.codec.vocabulary
    documents = {
        _VOCABULARY: {"verse": vocabulary.verse, "prose_only": vocabulary.prose_only},
        _VALIDATION: [pair._asdict() for pair in trained.validation],
    }
    with atomically(folder) as draft:
        draft.mkdir()
        save_file(trained.model.state_dict(), draft / _WEIGHTS)
        trained.memory.save(draft / _MEMORY)
        for name, document in documents.items():
            (draft / name).write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
        seal(draft, TASK_NAME, config, fingerprints)


def load(folder: Path, device: str) -> Trained:
    config = verify(folder).config
    vocabulary = Vocabulary(**json.loads((folder / _VOCABULARY).read_bytes()))
    model = Translator(Shape.model_validate(config["model"]), vocabulary)
    model.load_state_dict(load_file(folder / _WEIGHTS))
    return Trained(
        model.to(torch.device(device)).eval(),
        Codec(vocabulary, config["padding"], model.shape.backwards),
        Memory.load(folder / _MEMORY),
        [Pair(**pair) for pair in json.loads((folder / _VALIDATION).read_bytes())],
    )
