"""One spelling for each character, so that a poem is the same poem however it was typed."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

import numpy as np
import opencc

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
PAUSES = "，。？！；"

_NOT_HAN = re.compile(f"[^{HAN}]+")
_NOT_READ = re.compile(f"[^{HAN}{PAUSES}]+")
# Letters and digits, then symbols and emoji.
_FOREIGN = re.compile(f"[^\\W_{HAN}]+")
_SYMBOL = re.compile("[\u2190-\u2bff\U0001f000-\U0001faff]+")
_SMALL_NUMBER = re.compile(r"(?<![0-9A-Za-z])(?<![0-9]。)[0-9]{1,2}(?![0-9A-Za-z]|。[0-9])")
_DIGITS = "零一二三四五六七八九"
_PAUSE_RUN = re.compile(f"([{PAUSES}])[{PAUSES}]+")
_BREAK_BETWEEN_WORDS = re.compile(rf"(?<=[{HAN}])\s+(?=[{HAN}])")
# NFKC has already made the full-width marks half-width.
_AS_PAUSES = str.maketrans(",.?!;:、—", "，。？！；，，，")
_AS_FULL_WIDTH = str.maketrans(",?!;:()「」『』", "，？！；：（）“”‘’", "\ufeff\u200b")
_ELLIPSIS = re.compile(r"\.{3,}")
_FULL_STOP = re.compile(rf"(?<=[{HAN}])\.")
_STRAIGHT_QUOTES = re.compile('"([^"]*)"')
_SPACE_BY_MARK = re.compile(r" *([，。？！；：]) *")


def fold(text: str) -> str:
    """Simplified script, standard variants and full-width pauses. Nothing is removed."""
    plain = unicodedata.normalize("NFKC", text).translate(_AS_PAUSES)
    return simplify(plain)


def simplify(text: str) -> str:
    return _convert("t2s", text).translate(_variants())


def normalise_free_verse(text: str) -> str:
    """Simplified script and full-width marks, with one blank line at most between stanzas."""
    marked = _ELLIPSIS.sub("……", simplify(text)).replace("--", "——").translate(_AS_FULL_WIDTH)
    marked = _STRAIGHT_QUOTES.sub(r"“\1”", _FULL_STOP.sub("。", marked))
    lines = (_SPACE_BY_MARK.sub(r"\1", line).strip() for line in marked.splitlines())
    return re.sub("\n{3,}", "\n\n", "\n".join(lines)).strip()


def is_traditional(text: str) -> bool:
    """Each script has characters that the other would change, so the fewer changes decide."""
    characters = han_only(text)
    changes = {
        way: sum(map(str.__ne__, characters, _convert(way, characters), strict=False))
        for way in ("t2s", "s2t")
    }
    return changes["t2s"] > changes["s2t"]


def to_traditional(text: str) -> str:
    return _convert("s2t", text)


def has_chinese(text: str) -> bool:
    return bool(han_only(fold(text)))


def has_foreign(text: str) -> bool:
    """Whether there are letters or digits."""
    return _FOREIGN.search(text) is not None


def han_only(text: str) -> str:
    return _NOT_HAN.sub("", text)


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


def normalise_prose(text: str) -> str:
    """A paragraph as models read it: folded Han characters and single pauses, ending in one."""
    readable = _NOT_READ.sub("", _BREAK_BETWEEN_WORDS.sub("，", _spell_numbers(fold(text))))
    return _PAUSE_RUN.sub(r"\1", readable + "。").lstrip(PAUSES)


def unreadable(text: str) -> list[str]:
    """The words, numbers and symbols that `normalise_prose` drops."""
    folded = _spell_numbers(fold(text))
    return list(dict.fromkeys(_FOREIGN.findall(folded) + _SYMBOL.findall(folded)))


def table_rows(name: str) -> list[str]:
    """The rows of a table of characters in this package, without its comments."""
    rows = files("shiyun.text").joinpath(name).read_text("utf-8").splitlines()
    return [row for row in rows if not row.startswith("#")]


def _spell_numbers(text: str) -> str:
    """Numbers under a hundred, which are the ones that a poem can use."""

    def spell(number: re.Match[str]) -> str:
        tens, units = divmod(int(number[0]), 10)
        if not tens:
            return _DIGITS[units]
        return f"{_DIGITS[tens]}十{_DIGITS[units]}".removeprefix("一").removesuffix("零")

    return _SMALL_NUMBER.sub(spell, text)


def _convert(way: str, text: str) -> str:
    # OpenCC stops at a NUL, and refuses the lone surrogates that a broken client can send.
    return _converter(way).convert(text.encode(errors="ignore").decode().replace("\0", ""))


@cache
def _converter(way: str) -> opencc.OpenCC:
    # The extra dictionaries give characters that few fonts have.
    return opencc.OpenCC(way, include_tofu_risk_dictionaries=False)


@cache
def _variants() -> dict[int, str]:
    groups = [group for row in table_rows("variants.txt") for group in row.split()]
    return {ord(variant): group[0] for group in groups for variant in group[1:]}
