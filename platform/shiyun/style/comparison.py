"""The report that sets style models beside each other and beside real poems."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

from shiyun.core.tables import figure, markdown_table
from shiyun.core.task import Scorecard
from shiyun.corpora.free_verse import Poem
from shiyun.scoring.imagery import against, commonest, curve_rows, drawn, image_counts
from shiyun.scoring.imagery_plots import plot_coincidence, plot_images
from shiyun.scoring.likeness import likeness
from shiyun.scoring.ranking import mean_estimate
from shiyun.style.data import StyleCorpus
from shiyun.style.evaluation import GROUP, measures
from shiyun.text.images import lexicon

_SHOWN = (
    "perplexity style style_without_images distinct_within distinct_across length ended recited "
    "theme_kept theme_chance code_accuracy code_chance"
).split()
# The paper's names for the curves of its Figure 3.
_CURVE_NAMES = {"pretrained": "pretrained (GR1)", "dpo": "dpo (GR2)", "contrast": "contrast (CR)"}


def write_comparison(cards: Mapping[str, Scorecard], corpus: StyleCorpus, folder: Path) -> str:
    """Fill a new folder with the report, its figures, and each system's poems for a study."""
    (folder / "poems").mkdir(parents=True)
    systems = {
        name: [Poem(each["poem"], theme=each["theme"]) for each in card.samples]
        for name, card in cards.items()
    }
    for name, poems in (systems | {"human": corpus.test}).items():
        rows = (json.dumps({"theme": p.theme, "poem": p.text}, ensure_ascii=False) for p in poems)
        (folder / "poems" / f"{name}.jsonl").write_text("\n".join(rows) + "\n", encoding="utf-8")
    shuffled = Random(0).sample(corpus.train, len(corpus.train))
    metrics = {name: card.metrics for name, card in cards.items()}
    metrics["real"] = measures(shuffled, corpus.test, lexicon(corpus.lexicon))
    shown = [name for name in _SHOWN if any(name in each for each in metrics.values())]
    table = [[name, *(figure(each.get(name)) for each in metrics.values())] for name in shown]
    count = len(next(iter(systems.values())))
    sections = [
        "# Style: the recipes, and real poems",
        f"{count} poems from each model, against {len(corpus.test)} test poems that neither "
        "training nor the judge saw. `real` is the training poems. Intervals are 95%.",
        markdown_table([["", *metrics], *table]),
        *_gain(systems, corpus),
        *_imagery(systems, corpus, folder, min(GROUP, count)),
    ]
    markdown = "\n\n".join(sections) + "\n"
    (folder / "report.md").write_text(markdown, encoding="utf-8")
    return markdown


def _gain(systems: Mapping[str, Sequence[Poem]], corpus: StyleCorpus) -> list[str]:
    if not {"sft", "dpo"} <= systems.keys():
        return []
    test, lines = [poem.text for poem in corpus.test], []
    for name, without in (("style", None), ("style_without_images", lexicon(corpus.lexicon))):
        dpo, sft = (likeness([p.text for p in systems[n]], test, without) for n in ("dpo", "sft"))
        gain = mean_estimate([dpo]) - mean_estimate([sft])
        verdict = "a tie" if gain.spans_zero else "a gain" if gain.value > 0 else "a loss"
        lines.append(f"DPO − SFT on `{name}`: {gain:+.1f}, {verdict}.")
    source = "the pairs given" if corpus.preferences else "automatic pairs"
    return [*lines, f"DPO was on {source}. Variance between training seeds is not counted."]


def _imagery(
    systems: Mapping[str, Sequence[Poem]], corpus: StyleCorpus, folder: Path, size: int
) -> list[str]:
    images, whole = lexicon(corpus.lexicon), corpus.train + corpus.valid + corpus.test
    parts = {**systems, "train": corpus.train, "test": corpus.test, "corpus": whole}
    parts |= {"contrast": corpus.contrast} if corpus.contrast else {}
    counts = {name: image_counts([p.text for p in part], images) for name, part in parts.items()}
    sections = []
    for target, title, real in (
        ("test", "the test poems", drawn(counts["train"], size, counts["test"])),
        ("corpus", "the whole corpus", drawn(counts["corpus"], size)),
    ):
        curves = {name: against(counts[name], counts[target], size) for name in systems}
        curves["real"] = real
        if corpus.contrast:
            curves["contrast"] = drawn(counts["contrast"], size, counts[target])
        if target == "corpus":
            curves = {_CURVE_NAMES.get(name, name): curve for name, curve in curves.items()}
        plot_coincidence(curves, title, folder / f"coincidence-{target}.svg")
        sections += [f"## Imagery coincidence with {title}, %", markdown_table(curve_rows(curves))]
    top = {
        name: commonest(counts[name], images) for name in counts if name not in ("train", "test")
    }
    plot_images(top, "corpus", folder / "images.svg")
    return [
        *sections,
        "The second table is the paper's protocol, which counts poems that the models were trained "
        "on. There `real` is against the rest of the corpus. The paper has 58.0 to 63.3% at top 30 "
        "to 50, on another corpus and with its own choice of images.",
    ]
