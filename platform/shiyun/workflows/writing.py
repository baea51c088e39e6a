"""Writing from a text or a file. It needs no Ray."""

from collections.abc import Iterator
from pathlib import Path

from shiyun.core.errors import UserError
from shiyun.corpora.user_files import read_paragraphs
from shiyun.quatrain.commission import commission
from shiyun.quatrain.request import Options, Request, Written
from shiyun.workflows.loading import load_model

# Results come out this many at a time. Within them, searches are batched by length.
_CHUNK = 256


def write(model: str, text: str | None, file: Path | None, options: Options) -> Iterator[Written]:
    """Every paragraph is checked before the first is written."""
    if text is not None and file is None:
        paragraphs = [("", text)]
    elif text is None and file is not None:
        paragraphs = [(f"{row.place}: ", row.fields[0].strip()) for row in read_paragraphs(file)]
    else:
        raise UserError("Give a paragraph of Chinese, or --file with one paragraph a line.")
    if not paragraphs:
        raise UserError(f"{file} is empty.")
    commissions = []
    for place, paragraph in paragraphs:
        try:
            commissions.append(commission(Request.of(text=paragraph, **dict(options))))
        except UserError as error:
            raise UserError(f"{place}{error}") from None
    writer = load_model(model, "quatrain")
    for start in range(0, len(commissions), _CHUNK):
        yield from writer.fulfil(commissions[start : start + _CHUNK])
