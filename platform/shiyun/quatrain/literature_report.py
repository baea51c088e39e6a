"""The report on quatrains written from other forms of literature."""

from collections.abc import Sequence
from pathlib import Path

from shiyun.core.plots import line_plot, save_svg
from shiyun.core.tables import as_markdown_text, figure, publish_table, write_csv
from shiyun.corpora.literature import Sample
from shiyun.quatrain.paper import TABLE_5
from shiyun.quatrain.writer import QuatrainWriter
from shiyun.scoring.ranking import mean_estimate
from shiyun.scoring.verse import copied_share, coverage, quarter_coverage
from shiyun.text.characters import normalise_prose

POEMS = "poems.csv"

_REMARKS = """\
These texts have no reference poems, so there is no BLEU, and the figures above do not say which \
poems are good. That takes people:

    {study}

The paper's column is the sum of four ratings out of 5, by 30 people, on famous texts. Our modern \
texts are model-written, and the ci are drawn from 宋词三百首. Intervals are a bootstrap over the \
few texts of each form."""


def write_literature_report(
    writer: QuatrainWriter, samples: Sequence[Sample], study: str, folder: Path
) -> tuple[str, dict[str, dict[str, float]]]:
    """Gives its Markdown, and the measures of each form."""
    folder.mkdir()
    poems = [written.poem for written in writer.write_all(sample.text for sample in samples)]
    rows = [(s.literature, s.source, s.text, poem) for s, poem in zip(samples, poems, strict=True)]
    write_csv(folder / POEMS, [("literature", "source", "vernacular", "poem"), *rows])
    table = [["form", "coverage % (95%)", "copied % (95%)", "odd diction %", "paper's ratings"]]
    measures, quarters = {}, {}
    for form, rating in TABLE_5.items():
        made = [(poem, normalise_prose(text)) for kind, _, text, poem in rows if kind == form]
        covered, copied = (
            mean_estimate([[100 * measure(*pair) for pair in made]])
            for measure in (coverage, copied_share)
        )
        odd = 100 * writer.trained.memory.odd_diction([poem for poem, _ in made])
        measures[form] = {"coverage": covered.value, "copied": copied.value, "odd_diction": odd}
        by_quarter = zip(*(quarter_coverage(*pair) for pair in made), strict=True)
        quarters[form] = [100 * sum(shares) / len(made) for shares in by_quarter]
        table.append([form, f"{covered:.0f}", f"{copied:.0f}", figure(odd), str(rating)])
    plot = line_plot(quarters, ["起", "承", "转", "合"], "quarter of the text", "coverage, %")
    save_svg(plot, folder / "quarters.svg")
    sections = [
        f"# Quatrains from four forms of literature\n\nBy {as_markdown_text(writer.name)}.",
        publish_table(table, folder, "forms"),
        _REMARKS.format(study=study),
        "![](quarters.svg)",
        publish_table([("form", "source", "text", "quatrain"), *rows], folder, "samples"),
    ]
    markdown = "\n\n".join(sections) + "\n"
    (folder / "report.md").write_text(markdown, encoding="utf-8")
    return markdown, measures
