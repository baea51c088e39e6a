"""Checking anyone's quatrain for form, rhyme and tones."""

from dataclasses import dataclass, field

from shiyun.text.characters import fold, han_only
from shiyun.text.forms import form_of, lines_of
from shiyun.text.metre import Fault, find_faults
from shiyun.text.prosody import keeps_tones, shared_rhyme, tone_marks
from shiyun.text.rhyme_books import BookName, rhyme_book


@dataclass(frozen=True)
class Check:
    """`rhyme` and `tones` are the two basic rules. `faults` are by the whole metre."""

    poem: str
    form: str | None
    rhyme: bool = False
    tones: bool = False
    rhyme_group: str | None = None
    marks: list[str] = field(default_factory=list)  # for each line: 平, 仄, or 中 for either
    faults: list[Fault] = field(default_factory=list)
    problem: str | None = None


def check(poem: str, book_name: BookName = "pingshui") -> Check:
    folded, book = fold(poem), rhyme_book(book_name)
    form, lines = form_of(folded), lines_of(folded)
    if form is None:
        widths = ", ".join(str(len(line)) for line in lines) or "no"
        return Check(
            poem, None, problem=f"Not four lines of five or of seven: {widths} characters."
        )
    group = shared_rhyme(folded, book_name)
    return Check(
        poem,
        form,
        rhyme=group is not None,
        tones=keeps_tones(folded, book_name),
        rhyme_group=group.name if group else None,
        marks=tone_marks(folded, book_name),
        faults=find_faults(han_only(folded), book),
    )
