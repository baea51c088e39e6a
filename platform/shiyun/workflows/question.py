"""What an experiment asks. A script states it in Python, and `shiyun sweep` reads it from YAML."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from shiyun.core.config import Body, Settings, flatten
from shiyun.core.errors import UserError
from shiyun.core.yaml_file import read_yaml


class Range(Body):
    """Numbers to search between. They are whole if the key takes only whole ones."""

    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale")
        return self


class Arm(Body):
    """One thing to try, and the label of the arm that the report sets it against."""

    settings: dict[str, Any]
    against: str | None = None


Space = Mapping[str, list[Any] | Range]


class Question(Body):
    task: str
    base: dict[str, Any] = Field({})
    # What `checked_space` takes, or a function from the corpus to that.
    space: Any = Field({})
    baseline: dict[str, Any] | None = None
    # Named things to try, in place of a space.
    arms: dict[str, Arm] = Field({})
    # With this, Optuna chooses so many points of the space. Without, every point is tried.
    trials: PositiveInt | None = None
    # What the winner is chosen by, if not by the task's own measure.
    metric: str | None = None
    goal: Literal["min", "max"] | None = None
    about: str | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if bool(self.space) == bool(self.arms):
            raise ValueError("give either a space with at least one key to search, or arms")
        if (self.metric is None) != (self.goal is None):
            raise ValueError("a metric needs a goal, min or max, and a goal needs a metric")
        if self.metric and self.metric.startswith("test/"):
            raise ValueError("metric: test figures are for reporting. Select on a valid/ one")
        if unknown := {arm.against for arm in self.arms.values()} - {None, *self.arms}:
            raise ValueError(f"against: there is no arm {unknown.pop()!r}")
        return self


def read_question(path: Path) -> Question:
    tree = {str(key): value for key, value in read_yaml(path).items()}
    for part in ("base", "baseline"):
        if isinstance(tree.get(part), dict):
            tree[part] = flatten(tree[part])
    try:
        return Question.of(**tree)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def checked_space(stated: Any) -> Space:
    space: dict[str, list[Any] | Range] = {}
    for key, values in (stated if isinstance(stated, Mapping) else {"": None}).items():
        if isinstance(values, dict) and values.keys() & {"low", "high"}:
            space[key] = Range.of(**values)
        elif isinstance(values, dict):
            space |= {f"{key}.{inner}": each for inner, each in checked_space(values).items()}
        elif not isinstance(values, list | tuple):
            raise UserError(f"space.{key}: give a list of values, or a range with low and high.")
        elif not values or len(set(map(repr, values))) < len(values):
            raise UserError(f"The values to try for {key} must be one or more, all different.")
        else:
            space[key] = list(values)
    return space


def label_of(point: Settings) -> str:
    return " ".join(f"{key}={value}" for key, value in point.items())


def grid(space: Space) -> list[dict[str, Any]]:
    """Every combination. Of a range, only its ends."""
    axes = [[v.low, v.high] if isinstance(v, Range) else v for v in space.values()]
    return [dict(zip(space, values, strict=True)) for values in product(*axes)]
