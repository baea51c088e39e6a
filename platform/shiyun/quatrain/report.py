"""The report on a quatrain experiment: the paper's tables, with our figures beside its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from shiyun.core.plots import interval_plot, line_plot, save_svg
from shiyun.core.tables import as_markdown_text, figure, publish_table
from shiyun.core.task import Entry, Scorecard
from shiyun.quatrain import paper
from shiyun.quatrain.data import QuatrainCorpus
from shiyun.quatrain.evaluation import baseline_cards
from shiyun.quatrain.memory import Memory
from shiyun.scoring.bleu import bleu_score
from shiyun.scoring.ranking import Estimate, estimate, mean_estimate
from shiyun.scoring.repetition import repetition_ratio
from shiyun.scoring.verse import coverage, quarter_coverage

SAMPLES = 3

_PRECISIONS = [f"bleu_{n}" for n in range(1, 5)]
_SHARES = ("rhyme", "tones", "copied", "odd_diction")
_QUARTERS = ["起 first", "承 second", "转 third", "合 fourth"]

_DIFFERENCES = """\
## How this differs from the paper

- The paper trains on 163,000 quatrains and 337,000 paragraphs, for 35 epochs at width 768. Here \
it is {poems:,} and {prose:,}, for {steps:,} steps at width {width}.
- Its test is 487 human translations, which are not these pairs, so the comparison is approximate.
- Our BLEU is sacrebleu's over characters, with punctuation, and BLEU-1 to 4 are the single \
precisions. Our perplexity is per Han character. The paper gives no unit for it.
- It reports the mean of five epochs, and we the final model of each seed.
- Our repetition loss scores the model's own samples, and is bounded. Equation 5 as printed is not.
- Rows of the default recipe have additions that the paper has not: see docs/methods.md."""


@dataclass(frozen=True)
class _Measured:
    """An arm's figures that have intervals. All but BLEU are in per cent."""

    entry: Entry
    bleu: Estimate
    repetition: Estimate
    coverage: Estimate

    @classmethod
    def of(cls, entry: Entry) -> _Measured:
        def percent(measure: Callable[[dict[str, str]], float]) -> Estimate:
            return mean_estimate([[100 * measure(s) for s in card.samples] for card in entry.cards])

        return cls(
            entry,
            estimate([card.statistics for card in entry.cards], bleu_score),
            percent(lambda sample: repetition_ratio(sample["read_back"])),
            percent(lambda sample: coverage(sample["poem"], sample["vernacular"])),
        )


def write_report(entries: Sequence[Entry], corpus: QuatrainCorpus, folder: Path) -> str:
    arms, config = {entry.label: _Measured.of(entry) for entry in entries}, entries[0].config
    pairs = corpus.test or corpus.valid
    baselines = {}
    if all(pair.vernacular for pair in pairs):
        baselines = baseline_cards(Memory.of(corpus.poems, [], corpus.prose), pairs)
    sections = [
        f"## On the {'test' if corpus.test else 'validation'} poems",
        _setting(entries, corpus),
        _scores(arms, baselines, folder),
        _contrasts(arms, folder),
        _over_translation(arms, corpus, folder),
        _under_translation(entries, folder),
        _samples(entries, folder),
        _DIFFERENCES.format(
            poems=len(corpus.poems),
            prose=len(corpus.prose),
            steps=config.train.steps,
            width=config.model.width,
        ),
    ]
    return "\n\n".join(filter(None, sections))


def _setting(entries: Sequence[Entry], corpus: QuatrainCorpus) -> str:
    data, pairs = entries[0].config.data, corpus.test or corpus.valid
    file = data.test if corpus.test else data.valid
    source = f"from {as_markdown_text(file.name)}" if file else "with model-written paraphrases"
    if not all(pair.vernacular for pair in pairs):
        source = "with no vernacular, so BLEU is of a round trip through each model's own prose"
    plain = {entry.config.decoding == "plain" for entry in entries}
    decoding = {(True,): "plain beam search", (False,): "beam search with metre and diction"}
    decoded = decoding.get(tuple(plain), "as each row sets it")
    seeds = max(len(entry.cards) for entry in entries)
    return (
        f"{len(pairs)} poems {source}. Decoding is {decoded}. "
        f"Intervals are a 95% bootstrap over the poems"
        + (f" and {seeds} seeds." if seeds > 1 else ". They do not count variance between seeds.")
    )


def _scores(arms: dict[str, _Measured], baselines: dict[str, Scorecard], folder: Path) -> str:
    def row(label: str, bleu: Estimate, cards: Sequence[Scorecard]) -> list[str]:
        means = [figure(_mean(cards, name)) for name in ("perplexity", *_PRECISIONS)]
        shares = [figure(100 * (_mean(cards, name) or 0)) for name in _SHARES]
        return [label, means[0], f"{bleu:.2f}", *means[1:], *shares]

    header = ["", "perplexity", "BLEU", *(f"BLEU-{n}" for n in range(1, 5))]
    rows = [header + [f"{name.replace('_', ' ')} %" for name in _SHARES]]
    rows += [row(label, arm.bleu, arm.entry.cards) for label, arm in arms.items()]
    floors = {name: estimate([card.statistics], bleu_score) for name, card in baselines.items()}
    rows += [row(f"no training: {name}", floors[name], [baselines[name]]) for name in baselines]
    for found in dict.fromkeys(paper.nearest_row(arm.entry.config) for arm in arms.values()):
        if found:
            figures = [f"{each:.2f}" for each in (found.perplexity, found.bleu, *found.precisions)]
            rows.append([f"the paper: {found.name}", *figures, *"–" * len(rows[0])][: len(rows[0])])
    points = {label: (arm.bleu.value, *arm.bleu.interval) for label, arm in arms.items()}
    lines = {name: floor.value for name, floor in floors.items()}
    save_svg(interval_plot(points, "BLEU, with its 95% interval", lines), folder / "bleu.svg")
    below = [
        label for label, arm in arms.items() if arm.bleu.value < max(lines.values(), default=0)
    ]
    warning = f"\n\nBelow a baseline that needs no training: {as_markdown_text(', '.join(below))}."
    return publish_table(rows, folder, "scores") + warning * bool(below) + "\n\n![](bleu.svg)"


def _contrasts(arms: dict[str, _Measured], folder: Path) -> str:
    rows, findings = [["", "against", "BLEU", "verdict", "repetition %", "coverage %"]], []
    for label, arm in arms.items():
        if (control := arms.get(arm.entry.against or "")) is None:
            continue
        gain = arm.bleu - control.bleu
        verdict = "a tie" if gain.spans_zero else "better" if gain.value > 0 else "worse"
        others = arm.repetition - control.repetition, arm.coverage - control.coverage
        rows.append(
            [label, control.entry.label, f"{gain:+.2f}", verdict, *(f"{e:+.1f}" for e in others)]
        )
        if remedy := _remedy(arm.entry, control.entry):
            effect = {"a tie": "does not measurably help", "better": "helps", "worse": "harms"}
            findings.append(f"- {remedy} {effect[verdict]} BLEU in {as_markdown_text(label)}.")
    if len(rows) == 1:
        return ""
    heading = (
        "## What made a difference\n\nPaired differences. One whose interval spans zero is a tie."
    )
    return "\n\n".join([heading, publish_table(rows, folder, "differences"), "\n".join(findings)])


def _remedy(entry: Entry, control: Entry) -> str | None:
    """The paper's remedy that an arm has and its control lacks, if that is all that differs."""
    ours, theirs = entry.config.settings(), control.config.settings()
    changed = {key for key in ours if ours[key] != theirs[key]}
    if changed == {"padding"} and theirs["padding"] == "none":
        return "Padding"
    if changed - {"tau"} == {"alpha3"} and not theirs["alpha3"]:
        return "The repetition loss"
    return None


def _over_translation(arms: dict[str, _Measured], corpus: QuatrainCorpus, folder: Path) -> str:
    rows = [["", "repetition %", "length", "reverse BLEU"]]
    for label, arm in arms.items():
        means = (_mean(arm.entry.cards, name) for name in ("read_back_length", "reverse_bleu"))
        rows.append([label, f"{arm.repetition:.1f}", *map(figure, means)])
    references = [pair.vernacular for pair in corpus.test or corpus.valid if pair.vernacular]
    for label, texts in (("these poems' vernacular", references), ("training prose", corpus.prose)):
        if texts:
            ratio = 100 * fmean(map(repetition_ratio, texts))
            rows.append([label, figure(ratio), figure(fmean(map(len, texts))), "–"])
    rows += [[f"the paper: {name}", str(each), "–", "–"] for name, each in paper.REPETITION.items()]
    return (
        "## Over-translation\n\nEach poem is put into prose, greedily and with loops allowed. "
        "Repetition is 1 − distinct characters / all characters. Stopping early lowers it too, "
        f"so read it with the length.\n\n{publish_table(rows, folder, 'over_translation')}"
    )


def _under_translation(entries: Sequence[Entry], folder: Path) -> str:
    def quarters(samples: Sequence[dict[str, str]], poem: str) -> list[float]:
        shares = (quarter_coverage(sample[poem], sample["vernacular"]) for sample in samples)
        return [100 * fmean(column) for column in zip(*shares, strict=True)]

    curves = {e.label: quarters([s for c in e.cards for s in c.samples], "poem") for e in entries}
    curves["the poets"] = quarters(entries[0].cards[0].samples, "reference")
    rows = [["", *_QUARTERS], *([label, *map(figure, curve)] for label, curve in curves.items())]
    save_svg(line_plot(curves, _QUARTERS, "quarter of the input", "%"), folder / "quarters.svg")
    return (
        "## Under-translation\n\nThe share of the distinct characters of each quarter of the input "
        f"that are in the poem, %.\n\n{publish_table(rows, folder, 'under_translation')}\n\n"
        "![](quarters.svg)"
    )


def _samples(entries: Sequence[Entry], folder: Path) -> str:
    first = entries[0].cards[0].samples[:SAMPLES]
    rows = [["input", *(sample["vernacular"] for sample in first)]]
    rows.append(["the poet", *(sample["reference"] for sample in first)])
    rows += [[e.label, *(s["poem"] for s in e.cards[0].samples[:SAMPLES])] for e in entries]
    return f"## The first poems, unselected\n\n{publish_table(rows, folder, 'samples')}"


def _mean(cards: Sequence[Scorecard], name: str) -> float | None:
    return fmean(card.metrics[name] for card in cards) if name in cards[0].metrics else None
