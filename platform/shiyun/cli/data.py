"""`shiyun data`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from shiyun.cli.output import Arguments, Json, print_json

app = typer.Typer(help="Get the corpora, and check your own files.", no_args_is_help=True)


@app.command()
def fetch(arguments: Arguments = None, json: Json = False) -> None:
    """Download and clean what a run needs, so that it can be made offline. Try profile=desk."""
    from shiyun.core.config import parse_settings
    from shiyun.quatrain.config import QuatrainConfig
    from shiyun.quatrain.data import prepare_corpus

    corpus = prepare_corpus(QuatrainConfig.resolve(parse_settings(arguments or [])).data)
    if json:
        counts = {part: len(texts) for part, texts in vars(corpus).items()}
        print_json({**counts, "fingerprints": corpus.fingerprints})


@app.command()
def check(
    file: Path,
    kind: Annotated[Literal["poems", "prose", "pairs"], typer.Option(help="What it holds.")],
    json: Json = False,
) -> None:
    """Read a file or folder as training would, and count what is kept and dropped."""
    from shiyun.corpora.user_files import READERS

    cleaned = READERS[kind](file)
    if json:
        print_json({"kept": len(cleaned.kept), "dropped": cleaned.dropped})
    else:
        print(f"{file}: {cleaned}.")
