"""Reading a user's YAML, within limits that no real config comes near."""

from pathlib import Path
from typing import Any

import yaml

from shiyun.core.errors import UserError
from shiyun.core.files import read_text

MOST_BYTES, MOST_LEVELS, MOST_VALUES = 100_000, 8, 20_000


def read_yaml(path: Path) -> dict[Any, Any]:
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over the {MOST_BYTES:,} bytes that a config may have.")
    too_deep = UserError(
        f"{path} is nested deeper than the {MOST_LEVELS} levels that a config may be."
    )
    try:
        tree = yaml.safe_load(read_text(path)) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(tree, dict):
        raise UserError(f"{path} must hold keys and values, such as `padding: 2-2-3`.")
    # An alias counts each time that it is used, as a few lines can stand for billions of values.
    level: list[Any] = [tree]
    for _ in range(MOST_LEVELS):
        branches = [each for each in level if isinstance(each, dict | list)]
        if sum(map(len, branches)) > MOST_VALUES:
            raise UserError(f"{path} holds over the {MOST_VALUES:,} values that a config may.")
        level = [
            v for each in branches for v in (each.values() if isinstance(each, dict) else each)
        ]
    if any(isinstance(each, dict | list) for each in level):
        raise too_deep
    return tree
