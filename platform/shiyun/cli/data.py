"""`shiyun data`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from shiyun.cli.output import Arguments, Json, print_json, print_table

app = typer.Typer(help="Get the corpora, and check your own files.", no_args_is_help=True)


@app.command()
def fetch(arguments: Arguments = None, json: Json = False) -> None:
    """Download and clean what a run needs, so that it can be made offline. Try profile=desk."""
    from shiyun.core.config import parse_settings
    from shiyun.quatrain.config import QuatrainConfig
    from shiyun.quatrain.data import prepare_corpus

    corpus = prepare_corpus(QuatrainConfig.resolve(parse_settings(arguments or [])).data)
    if json:
        counts = {
            part: len(texts) for part, texts in vars(corpus).items() if part != "fingerprints"
        }
        print_json({**counts, "fingerprints": corpus.fingerprints})


@app.command()
def check(
    file: Path,
    kind: Annotated[
        Literal["poems", "prose", "pairs", "style", "preferences"],
        typer.Option(help="What it holds. `poems` are quatrains, and `style` modern poems."),
    ],
    json: Json = False,
) -> None:
    """Read a file or folder as training would, and count what is kept and dropped."""
    from shiyun.corpora.user_files import READERS

    cleaned = READERS[kind](file)
    if json:
        print_json({"kept": len(cleaned.kept), "dropped": cleaned.dropped})
    else:
        print(f"{file}: {cleaned}.")


@app.command()
def describe(
    poems: Annotated[Path | None, typer.Argument(help="The bundled ones by default.")] = None,
    out: Annotated[Path | None, typer.Option(help="Save the Dataset to this new folder.")] = None,
    json: Json = False,
) -> None:
    """Count the themes and word classes of a corpus of modern poems."""
    from shiyun.workflows.describe import describe_corpus

    found = describe_corpus(poems, out)
    if json:
        print_json(found)
        return
    print(f"{found['poems']:,} poems, {found['characters']:,} Han characters.")
    for part in ("themes", "splits", "word_classes"):
        counts, total = found[part], sum(found[part].values())
        rows = [[name, str(count), f"{count / total:.1%}"] for name, count in counts.items()]
        print()
        print_table([[part.replace("_", " "), "count", "share"], *rows])
