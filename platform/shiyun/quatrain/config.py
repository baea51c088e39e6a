"""The settings of a quatrain run. docs/configuration.md explains each."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from shiyun.core.config import MODEL_NAME, RunConfig, Section, Settings, Share, UserPath
from shiyun.corpora.prose import Shelf
from shiyun.quatrain.padding import Schema


def _as_weight(given: Any) -> float | str:
    parts = given if isinstance(given, list) else str(given).strip("[]").split(",")
    try:
        weights = [float(part) for part in parts]
    except TypeError, ValueError:
        weights = []
    if not weights or not all(0 <= weight < np.inf for weight in weights):
        raise ValueError("must be a number from 0 up, or a schedule of them such as 1,0.1,0")
    return ",".join(f"{weight:g}" for weight in weights) if len(set(weights)) > 1 else weights[0]


# A number, or a schedule: numbers that the weight passes through at even intervals.
Weight = Annotated[float | str, BeforeValidator(_as_weight)]


def weight_at(weight: float | str, share: float) -> float:
    """Its value `share` of the way through the steps that have the paper's losses."""
    values = [float(part) for part in str(weight).split(",")]
    return float(np.interp(share, np.linspace(0, 1, len(values)), values))


class Data(Section):
    poems: UserPath | None = None
    prose: UserPath | None = None
    books: Shelf = "none"
    regulated: bool = False
    pairs: UserPath | None = None
    valid: UserPath | None = None
    test: UserPath | None = None
    exclude: UserPath | None = None
    characters: Annotated[int, Field(ge=10, le=20_000)] = 4000


class Shape(Section):
    layers: Literal["transformer", "lstm"] = "transformer"
    width: PositiveInt = 128
    heads: PositiveInt = 2
    feed_forward: PositiveInt = 320
    encoder_layers: PositiveInt = 2
    decoder_layers: PositiveInt = 2
    shared_layers: NonNegativeInt = 2
    shared_positions: bool = False
    copy_head: bool = True
    pair_prior: bool = True
    backwards: bool = True

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the heads")
        if self.shared_layers > min(self.encoder_layers, self.decoder_layers):
            raise ValueError("shared_layers cannot exceed encoder_layers or decoder_layers")
        return self


class Training(Section):
    steps: PositiveInt = 540
    warm_share: Share = 0.85
    batch: PositiveInt = 32
    paper_batch: PositiveInt = 8
    learning_rate: PositiveFloat = 0.009
    optimizer: Literal["muon", "adam"] = "muon"
    embeddings: Literal["contexts", "random"] = "contexts"
    precision: Literal["auto", "fp32"] = "auto"
    compile: bool = False
    reverse_every: PositiveInt = 8
    translate_every: PositiveInt = 4
    validations: PositiveInt = 6

    @property
    def warm_steps(self) -> int:
        return int(self.steps * self.warm_share)


class Noise(Section):
    drop: Share = 0.05
    blank: Share = 0.1
    swap: NonNegativeInt = 2


class QuatrainConfig(RunConfig):
    name: str = Field("quatrain", pattern=f"^{MODEL_NAME}$")
    recipe: Literal["default", "paper"] = "default"
    padding: Schema = "2-2-3"
    alpha1: Weight = 0.1
    alpha2: Weight = 0.1
    alpha3: Weight = 0.1
    tau: Share = 0.2
    repetition: Literal["excess", "signed"] = "excess"
    decoding: Literal["default", "plain"] = "default"
    data: Data = Data()
    model: Shape = Shape()
    train: Training = Training()
    noise: Noise = Noise()

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if not (self.train.warm_steps or self.alpha1 or self.alpha2 or self.alpha3):
            raise ValueError("with no warm start, one of alpha1, alpha2, alpha3 must be above 0")
        if self.data.pairs and self.train.warm_steps == self.train.steps:
            raise ValueError("data.pairs join after the warm start: lower train.warm_share")
        if self.scaling.workers > min(self.train.batch, self.train.paper_batch):
            raise ValueError("scaling.workers cannot exceed train.batch or train.paper_batch")
        return self

    @classmethod
    def presets(cls, chosen: Settings) -> Settings:
        profile = str(chosen.get("profile"))
        paper = PAPER_RECIPE | PAPER_BY_PROFILE.get(profile, {})
        return PROFILES.get(profile, {}) | (paper if chosen.get("recipe") == "paper" else {})


# The defaults above are the `quick` profile.
PROFILES: dict[str, dict[str, Any]] = {
    "desk": {
        "data.books": "descriptive",
        "data.regulated": True,
        "data.characters": 6000,
        "model.width": 256,
        "model.heads": 4,
        "model.feed_forward": 640,
        "model.encoder_layers": 3,
        "train.steps": 5600,
        "train.warm_share": 0.87,
        "train.reverse_every": 4,
        "train.batch": 64,
        "train.paper_batch": 16,
        "train.learning_rate": 0.004,
    },
    "full": {
        "data.books": "all",
        "data.regulated": True,
        "data.characters": 8000,
        "model.width": 768,
        "model.heads": 8,
        "model.feed_forward": 2048,
        "model.encoder_layers": 4,
        "model.decoder_layers": 4,
        "train.steps": 10000,
        "train.warm_share": 0.84,
        "train.batch": 256,
        "train.paper_batch": 64,
        "train.learning_rate": 0.001,
        "train.compile": True,
        "checkpoint_every": 1000,
    },
}

PAPER_RECIPE: dict[str, Any] = {
    "alpha1": 1.0,
    "alpha2": 1.0,
    "alpha3": 1.0,
    "repetition": "signed",
    "decoding": "plain",
    "model.shared_positions": True,
    "model.copy_head": False,
    "model.pair_prior": False,
    "model.backwards": False,
    "data.regulated": False,
    "train.warm_share": 0.0,
    "train.paper_batch": 16,
    "train.optimizer": "adam",
    "train.learning_rate": 0.0045,
    "train.embeddings": "random",
    "train.translate_every": 1,
}
PAPER_BY_PROFILE: dict[str, dict[str, Any]] = {
    "desk": {"train.paper_batch": 32, "train.learning_rate": 0.002},
    "full": {"train.paper_batch": 32, "train.learning_rate": 0.0005},
}
