"""`shiyun evaluate`, `score` and `imagery`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from shiyun.cli.output import DEFAULT_MODEL, Json, Model, ReportFolder, print_json, print_table
from shiyun.core.errors import UserError

if TYPE_CHECKING:
    from shiyun.scoring.checker import Check


def evaluate(
    model: Model = DEFAULT_MODEL,
    pairs: Annotated[Path | None, typer.Option(help="Rows of vernacular and poem.")] = None,
    form: Annotated[Literal["qijue", "wujue"] | None, typer.Option(help="Only these.")] = None,
    plain: Annotated[bool, typer.Option("--plain", help="No metre and no diction.")] = False,
    json: Json = False,
) -> None:
    """Score a model on pairs, beside the poets and baselines that need no training."""
    from shiyun.workflows.evaluate import evaluate

    result = evaluate(model, pairs, form, plain)
    print_json(result) if json else _show_evaluation(result)


def score(
    file: Annotated[Path, typer.Argument(help="Anyone's quatrains.")],
    rhyme_book: Literal["pingshui", "xinyun"] = "pingshui",
    json: Json = False,
) -> None:
    """Check poems for form, rhyme and tones, and mark each fault."""
    from shiyun.corpora.user_files import read_poem_texts
    from shiyun.scoring.checker import check

    checks = [check(poem, rhyme_book) for poem in read_poem_texts(file)]
    if not checks:
        raise UserError(f"{file} holds no poem.")
    for each in checks:
        print_json(each) if json else _show_check(each)
    if not json:
        print(
            f"Of {len(checks)}: {sum(each.form is not None for each in checks)} are quatrains, "
            f"{sum(each.rhyme for each in checks)} rhyme, and "
            f"{sum(each.tones for each in checks)} keep the basic tone rule."
        )


def imagery(
    poems: Annotated[Path, typer.Argument(help="Anyone's modern poems: a file or folder.")],
    reference: Annotated[
        Path | None, typer.Option(help="Poems in the style. The bundled ones by default.")
    ] = None,
    contrast: Annotated[Path | None, typer.Option(help="Poems in another style.")] = None,
    lexicon: Annotated[Path | None, typer.Option(help="Images to add or to stop.")] = None,
    out: ReportFolder = None,
    json: Json = False,
) -> None:
    """Measure how far poems share their commonest images with a reference."""
    from shiyun.scoring.imagery import curve_rows
    from shiyun.workflows.imagery import compare_imagery

    result = compare_imagery(poems, reference, contrast, lexicon, out)
    if json:
        others = {name: curve for name, curve in result.curves.items() if name != "poems"}
        figures = vars(result.curves["poems"]) | others
        print_json(figures | {"images": result.images, "plots": result.plots})
    else:
        print_table(curve_rows(result.curves))
        print("\n`real` is poems of the reference, against the rest of it. Plots:", *result.plots)


def _show_evaluation(result: dict[str, Any]) -> None:
    print(f"{result['pairs']} pairs from {result['source']}. BLEU is over characters.\n")
    systems = {result["model"]: result, **result["baselines"], "poets": result["poets"]}
    rows = [
        [name, *(f"{each[name]:{'.1f' if 'bleu' in name else '.0%'}}" for each in systems.values())]
        for name in result["poets"]
    ]
    print_table([["", *systems], *rows])
    print(f"\nPerplexity per Han character: {result['perplexity']:.1f}")
    if seen := result["seen_in_training"]:
        print(
            f"{seen} of these poems were trained on, which inflates the scores. See data.exclude."
        )


def _show_check(check: Check) -> None:
    from shiyun.text.forms import lines_of

    if check.problem:
        print(f"{check.poem}\n  {check.problem}\n")
        return
    for line, marks in zip(lines_of(check.poem), check.marks, strict=True):
        print(f"{line}  {marks}")
    print(f"  Rhyme: {check.rhyme_group or 'none'}")
    print("".join(f"  ✗ {fault}\n" for fault in check.faults))
