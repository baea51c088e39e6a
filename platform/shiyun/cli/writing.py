"""`shiyun write` and `shiyun compose`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shiyun.cli.output import DEFAULT_MODEL, Json, Model
from shiyun.core.errors import UserError

if TYPE_CHECKING:
    from shiyun.quatrain.request import Written


def write(
    text: Annotated[str | None, typer.Argument(help="A paragraph of Chinese.")] = None,
    file: Annotated[Path | None, typer.Option(help="Paragraphs, one a line or row.")] = None,
    form: Annotated[str, typer.Option(help="qijue (seven a line) or wujue (five).")] = "qijue",
    model: Model = DEFAULT_MODEL,
    seed: Annotated[int | None, typer.Option(help="Each seed gives a poem of its own.")] = None,
    candidates: Annotated[int, typer.Option("--candidates", "-n", help="How many poems.")] = 1,
    metre: Annotated[bool, typer.Option(help="Keep to rhyme and tone patterns.")] = True,
    diction: Annotated[bool, typer.Option(help="Avoid modern and odd wording.")] = True,
    rhyme_book: Annotated[str, typer.Option(help="pingshui, or xinyun (modern).")] = "pingshui",
    rhyme: Annotated[str | None, typer.Option(help="A group, or a character in it.")] = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="A line to keep, as 1:春风又绿江南岸 or 3:__明月.")
    ] = None,
    acrostic: Annotated[str | None, typer.Option(help="Each line's first character.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each line's sources.")] = False,
    json: Json = False,
) -> None:
    """Turn vernacular paragraphs into quatrains."""
    from shiyun.quatrain.request import Options
    from shiyun.workflows.writing import write

    options = Options.of(
        form=form,
        seed=seed,
        candidates=candidates,
        metre=metre,
        diction=diction,
        rhyme_book=rhyme_book,
        rhyme=rhyme,
        keep=_kept_lines(keep or []),
        acrostic=acrostic,
        explain=explain,
    )
    for written in write(model, text, file, options):
        print(written.model_dump_json(), flush=True) if json else _show(written)


def compose(
    prompt: Annotated[str, typer.Argument(help="A subject, an instruction or opening lines.")] = "",
    theme: Annotated[str, typer.Option(help="Such as love, pastoral or 哲理.")] = "",
    opening: Annotated[str, typer.Option(help="Lines to go on from.")] = "",
    count: Annotated[int, typer.Option("--count", "-n", help="How many poems.")] = 1,
    model: Model = "style@champion",
    seed: Annotated[int | None, typer.Option(help="A seed gives its poems again.")] = None,
    temperature: Annotated[float | None, typer.Option(help="Higher is more daring.")] = None,
    code: Annotated[int | None, typer.Option(help="A style code, for an SPG model.")] = None,
    json: Json = False,
) -> None:
    """Compose modern poems in a trained style."""
    from shiyun.core.progress import note
    from shiyun.style.request import Request
    from shiyun.workflows.loading import load_model

    request = Request.of(
        prompt=prompt, theme=theme, opening=opening, seed=seed, temperature=temperature, code=code
    )
    for number, poem in enumerate(load_model(model, "style").compose_many(count, **dict(request))):
        if json:
            print(poem.model_dump_json())
            continue
        print(f"\n---\n\n{poem}" if number else poem, flush=True)
        if not poem.ended:
            note("  It was stopped at the length limit.")
        if poem.recited:
            note("  It repeats 12 characters or more of a training poem.")


def _kept_lines(arguments: list[str]) -> dict[str, str]:
    kept: dict[str, str] = {}
    for argument in arguments:
        number, colon, line = argument.replace("：", ":").partition(":")
        if not colon or number in kept:
            raise UserError(f"--keep {argument}: give each line once, with its number: 3:__明月.")
        kept[number] = line
    return kept


def _show(written: Written) -> None:
    from shiyun.core.progress import note

    for candidate in written.candidates:
        print(candidate.poem, flush=True)
        for line in candidate.recalled_lines:
            note(f"  {line} is a line from the training corpus.")
        for fault in candidate.faults:
            note(f"  Out of metre: {fault}.")
    for advice in written.advice:
        note(f"  {advice.message}")
    if written.explanation:
        for source in written.explanation.lines:
            print(f"  {source.line} ← {' '.join(source.words) or '(invented)'}")
        print(f"  Left out: {' '.join(written.explanation.left_out) or 'nothing'}")
        print(f"  Read back: {written.explanation.read_back}")
