"""The corruption that the denoising loss learns to undo (paper, Equation 1)."""

from random import Random

from shiyun.quatrain.config import Noise
from shiyun.quatrain.vocabulary import BLANK


def corrupt(text: str, noise: Noise, random: Random) -> str:
    """Swap characters by at most `noise.swap` places, then drop some and blank others."""
    order = sorted(range(len(text)), key=lambda place: place + random.random() * (noise.swap + 1))
    kept = [text[place] for place in order if random.random() >= noise.drop]
    return "".join(BLANK if random.random() < noise.blank else char for char in kept) or BLANK
