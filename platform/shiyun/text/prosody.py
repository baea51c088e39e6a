"""The two basic rules that poems are measured by. `metre` has the stricter ones of the search."""

from shiyun.text.forms import lines_of
from shiyun.text.rhyme_books import LEVEL, OBLIQUE, BookName, Group, rhyme_book


def shared_rhyme(poem: str, book: BookName = "pingshui") -> Group | None:
    """The group that lines 2 and 4 both end in. A level one comes first."""
    lines, groups = lines_of(poem), rhyme_book(book).groups
    shared = groups(lines[1][-1]) & groups(lines[3][-1]) if len(lines) == 4 else frozenset()
    return max(shared, key=lambda group: (group.tone, group.name), default=None)


def rhymes(poem: str, book: BookName = "pingshui") -> bool:
    return shared_rhyme(poem, book) is not None


def tone_marks(poem: str, book: BookName = "pingshui") -> list[str]:
    """For each line: 平, 仄, or 中 where a character can be either."""
    tones = [map(rhyme_book(book).tones, line) for line in lines_of(poem)]
    return [
        "".join("中" if len(each) > 1 else "平" if LEVEL in each else "仄" for each in line)
        for line in tones
    ]


def keeps_tones(poem: str, book: BookName = "pingshui") -> bool:
    """Whether the even characters alternate in a line, oppose in a couplet and agree across."""
    lines, tones = lines_of(poem), rhyme_book(book).tones
    return len(lines) == 4 and any(
        all(
            opening ^ (row in (1, 2)) ^ (column == 3) in tones(line[column])
            for row, line in enumerate(lines)
            for column in range(1, len(line) - 1, 2)
        )
        for opening in (LEVEL, OBLIQUE)
    )
