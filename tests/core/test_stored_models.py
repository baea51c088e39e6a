"""Model folders of format 1 open, and predict what they did when they were stored.

A sample has every file of a tiny model. Of its floating-point tensors it has only the names and
shapes, and `unpack` fills them by a formula.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import shiyun

SAMPLES = Path(__file__).parents[1] / "data"


def unpack(sample, folder):
    for name, text in sample["files"].items():
        (folder / name).write_text(text, encoding="utf-8")
    for name, tensors in sample["tensors"].items():
        save_file({key: tensor(**tensors[key]) for key in tensors}, folder / name)


def tensor(shape, dtype, values=None):
    if values is None:
        values = (np.arange(np.prod(shape)) ** 2 * 31 + len(shape) * 7) % 97 / 97 - 0.4
    return np.array(values, dtype).reshape(shape)


def predictions(model, task):
    if task == "quatrain":
        written = model.write("白日落在山后，黄河流进大海。", seed=1)
        return [written.poem, written.score]
    (found,) = model.trained.model.log_probabilities([([2, 30, 31], [[32, 33, 3]])])
    return [model.themes, *found]


@pytest.mark.parametrize("task", ["quatrain", "style"])
def test_a_folder_of_format_1_opens(task, tmp_path):
    sample = json.loads((SAMPLES / f"{task}-model-1.json").read_bytes())
    unpack(sample, tmp_path)
    exact, number = predictions(shiyun.load(tmp_path), task)
    assert [exact, pytest.approx(number, abs=0.02)] == sample["predictions"]
