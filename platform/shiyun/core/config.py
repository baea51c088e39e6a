"""A run is one strict config: presets, then a YAML file, then `key=value` overrides."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from shiyun.core.errors import UserError
from shiyun.core.yaml_file import read_yaml

# Dotted keys and their values, such as {"train.steps": 100}.
Settings = Mapping[str, Any]

# What the name of a `datasets` Dataset starts with, where it stands for a file.
HUB = "hf:"


def _absolute(path: Path) -> Path:
    return path if str(path).startswith(HUB) else path.expanduser().absolute()


# Made absolute at once, because Ray's workers run in other folders.
UserPath = Annotated[Path, AfterValidator(_absolute)]

Share = Annotated[float, Field(ge=0, le=1)]

MODEL_NAME = r"\w[\w-]{0,63}"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Body(BaseModel):
    """What a user asks for."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @classmethod
    def of(cls, **fields: Any) -> Self:
        try:
            return cls(**fields)
        except ValidationError as invalid:
            raise UserError(describe_invalid(invalid.errors())) from None


class Scaling(Section):
    workers: PositiveInt = 1
    device: Literal["auto", "cpu", "cuda"] = "auto"


class RunConfig(Section):
    """The keys that every task has."""

    name: str = Field(pattern=f"^{MODEL_NAME}$")
    profile: Literal["quick", "desk", "full"] = "quick"
    seed: int = Field(0, ge=0, lt=2**32)
    checkpoint_every: PositiveInt = 100
    scaling: Scaling = Scaling()

    @classmethod
    def presets(cls, chosen: Settings) -> Settings:
        """The settings that the user's choices, such as the profile, stand for."""
        return {}

    @classmethod
    def resolve(cls, chosen: Settings) -> Self:
        known = list(_keys(cls))
        for key in chosen:
            if key not in known:
                raise UserError(f"Unknown config key {key!r}. {_suggest(key, known)}")
        try:
            return cls.model_validate(_nest({**cls.presets(chosen), **chosen}))
        except ValidationError as invalid:
            raise UserError(describe_invalid(invalid.errors())) from None

    def settings(self) -> Settings:
        return flatten(self.model_dump(mode="json"))


def parse_settings(arguments: Iterable[str]) -> Settings:
    """Read command-line arguments: YAML files, and `key=value` pairs that override them."""
    from_files: dict[str, Any] = {}
    overrides: dict[str, Any] = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if equals:
            overrides[key] = None if value == "null" else value
        elif argument.endswith((".yaml", ".yml")):
            from_files |= flatten(read_yaml(Path(argument)))
        else:
            raise UserError(f"{argument!r} is neither key=value nor a .yaml file.")
    return from_files | overrides


def describe_invalid(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings as one line that names each field."""
    return "; ".join(
        f"{'.'.join(map(str, error['loc'])) or 'config'}: "
        + error["msg"].removeprefix("Value error, ")
        for error in errors
    )


def _keys(section: type[BaseModel]) -> Iterable[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from (f"{name}.{key}" for key in _keys(type(field.default)))
        else:
            yield name


def _suggest(key: str, known: list[str]) -> str:
    in_a_section = [name for name in known if key in name.split(".")]
    nearest = in_a_section or difflib.get_close_matches(key, known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"The keys are: {', '.join(known)}."


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _nest(settings: Settings) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, leaf = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[leaf] = value
    return tree
