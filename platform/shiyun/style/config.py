"""The settings of a style run. docs/configuration.md explains each."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from shiyun.core.config import MODEL_NAME, RunConfig, Section, Settings, UserPath
from shiyun.corpora.prose import Shelf
from shiyun.style.base_models import CPU_BASE, GPU_BASE, is_bert

AUTOMATIC = "automatic"


class Data(Section):
    poems: UserPath | None = None
    label: Annotated[str, Field(max_length=20)] = "罗马尼亚"
    test: UserPath | None = None
    exclude: UserPath | None = None
    contrast: UserPath | None = None
    lexicon: UserPath | None = None
    prose: UserPath | None = None
    books: Shelf = "none"


class Model(Section):
    base: str = CPU_BASE
    lora_rank: NonNegativeInt = 0
    max_length: Annotated[int, Field(ge=32)] = 2048
    precision: Literal["auto", "fp32"] = "auto"


class Adapt(Section):
    paragraphs: PositiveInt = 948
    poems: NonNegativeInt = 1000
    batch: PositiveInt = 4
    learning_rate: PositiveFloat = 2e-4


class Sft(Section):
    epochs: PositiveInt = 2
    batch: PositiveInt = 4
    learning_rate: PositiveFloat = 7e-5


class Pairs(Section):
    prompts: Annotated[int, Field(ge=2)] = 240
    samples: Annotated[int, Field(ge=2)] = 4
    tokens: PositiveInt = 48


class Dpo(Section):
    rounds: PositiveInt = 1
    epochs: PositiveInt = 1
    batch: PositiveInt = 8
    learning_rate: PositiveFloat = 2e-5
    sft_weight: NonNegativeFloat = 0.2


class Spg(Section):
    codes: Annotated[int, Field(ge=2, le=10)] = 4
    weight: NonNegativeFloat = 0.5
    epochs: PositiveInt = 1
    learning_rate: PositiveFloat = 1e-4


class Sampling(Section):
    temperature: Annotated[float, Field(ge=0.05, le=2)] = 0.95
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.9
    repeat_cost: NonNegativeFloat = 2.0
    poems: Annotated[int, Field(ge=2)] = 50
    seed: NonNegativeInt = 0

    @property
    def manner(self) -> dict[str, Any]:
        """The settings of each draw."""
        return self.model_dump(exclude={"poems", "seed"})


class StyleConfig(RunConfig):
    name: str = Field("style", pattern=f"^{MODEL_NAME}$")
    recipe: Literal["pretrained", "sft", "dpo", "spg"] = "dpo"
    beta: PositiveFloat = 1.0
    preferences: Literal["automatic"] | UserPath = Field("automatic", union_mode="left_to_right")
    data: Data = Data()
    model: Model = Model()
    adapt: Adapt = Adapt()
    sft: Sft = Sft()
    pairs: Pairs = Pairs()
    dpo: Dpo = Dpo()
    spg: Spg = Spg()
    sampling: Sampling = Sampling()

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for name, section in (("adapt", self.adapt), ("sft", self.sft), ("dpo", self.dpo)):
            if section.batch % self.scaling.workers:
                raise ValueError(f"{name}.batch must be a multiple of scaling.workers")
        if self.dpo.rounds > 1 and self.preferences != AUTOMATIC:
            raise ValueError("dpo.rounds above 1 needs automatic pairs. Try dpo.epochs")
        return self

    @classmethod
    def presets(cls, chosen: Settings) -> Settings:
        profile, device = str(chosen.get("profile")), chosen.get("scaling.device", "auto")
        has_gpu = device == "cuda" or (device == "auto" and torch.cuda.is_available())
        base = str(chosen.get("model.base") or (GPU_BASE if has_gpu else CPU_BASE))
        presets = {
            "model.base": base,
            **PROFILES.get(profile, {}),
            **({} if is_bert(base) else LORA),
        }
        if poems := chosen.get("data.poems"):
            # Another style, so it does not challenge the bundled one's champion.
            name = re.sub(r"[^\w-]+", "-", Path(poems).absolute().stem).strip("-")[:58]
            presets |= {"name": f"style-{name}", "data.label": ""}
        return presets


# The defaults above are the `quick` profile, for BERT.
PROFILES: dict[str, dict[str, Any]] = {
    "desk": {"data.books": "descriptive", "adapt.paragraphs": 9000},
    "full": {
        "data.books": "all",
        "adapt.paragraphs": 100_000,
        "adapt.batch": 16,
        "pairs.prompts": 1000,
        "dpo.rounds": 2,
    },
}

LORA: dict[str, Any] = {"model.lora_rank": 16, "sft.learning_rate": 2e-4, "dpo.learning_rate": 5e-5}
