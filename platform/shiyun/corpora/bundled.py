"""Files that ship in the package. docs/data.md says where each comes from."""

import json
from importlib.resources import files
from typing import Any


def bundled_lines(name: str) -> list[str]:
    return files("shiyun.corpora").joinpath("data", name).read_text("utf-8").splitlines()


def bundled_records(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in bundled_lines(name)]
