"""The imagery of anyone's poems. It needs no model."""

from dataclasses import dataclass
from pathlib import Path

from shiyun.core.errors import UserError
from shiyun.core.files import atomically, report_folder
from shiyun.corpora.cleaning import usable
from shiyun.corpora.free_verse import read_free_verse, romanian
from shiyun.corpora.user_files import read_lexicon
from shiyun.scoring.imagery import Curve, against, commonest, drawn, image_counts
from shiyun.scoring.imagery_plots import plot_coincidence, plot_images
from shiyun.text.images import lexicon


@dataclass(frozen=True)
class Imagery:
    curves: dict[str, Curve]
    images: dict[str, dict[str, int]]
    plots: list[Path]


def compare_imagery(
    poems: Path, reference: Path | None, contrast: Path | None, more: Path | None, out: Path | None
) -> Imagery:
    folder, images = report_folder(out, "imagery"), lexicon(read_lexicon(more))
    sets = {
        "poems": usable(poems, read_free_verse),
        "reference": usable(reference, read_free_verse) or romanian(),
        "contrast": usable(contrast, read_free_verse),
    }
    counts = {
        name: image_counts([poem.text for poem in part], images)
        for name, part in sets.items()
        if part
    }
    target, size = counts["reference"], len(sets["poems"])
    if not target.nnz:
        raise UserError(f"No image of the lexicon is in {reference}.")
    curves = {"poems": against(counts["poems"], target)}
    if len(sets["reference"]) > 1:
        curves["real"] = drawn(target, size)
    if contrast:
        curves["contrast"] = drawn(counts["contrast"], size, target)
    top = {name: commonest(each, images) for name, each in counts.items()}
    with atomically(folder) as draft:
        draft.mkdir()
        plot_coincidence(curves, "the reference", draft / "coincidence.svg")
        plot_images(top, "reference", draft / "images.svg")
    return Imagery(curves, top, sorted(folder.iterdir()))
