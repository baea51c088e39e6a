"""Synthetic vernacular for the warm start: a poem is loosened word by word, afresh on each draw."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from shiyun.corpora.glosses import glosses
from shiyun.text.forms import lines_of
from shiyun.text.words import common_words

# Repeats stand for frequency.
_FUNCTION_WORDS = (
    "的 "
    * 14
    + "了 了 了 着 着 着 在 在 在 是 是 也 也 都 地 得 里 上 中 那 这 我 你 他 她 又 就 还 却 把 被 让 "
    "和 与 有 到 从 向 对 像 如 已 正 便 才 只 会 能 要 更 很 而 之 一 一片 一个 一样 般 已经 正在 好像 "
    "仿佛 如同 起来 出 起 来 去 们 自己 这样 那样 多么 十分 到处 时候 还是 就是 可以"
).split()
_OPENERS = ["我", "我", "我", "我", "你", "你", "他", "她", "它", "那", "那", "这", "这", "在", "在", "在", "只", "却", "而", "但", "又", "我们", "他们", "人们", "只见", "只有", "可是", "但是", "如今", "此时", "于是", "因为", "所以", "虽然", "如果", "即使", "就像", "好像", "仿佛", "原来", "还是", "那些", "这些", "这里", "那里", "我的", "你的", "看着"]
_CLOSERS = ["了", "了", "了", "呢", "呢", "啊", "吧", "吗", "着", "的", "里", "中", "上", "时", "一样", "之中", "的时候"]
_ENDS_WITHIN_COUPLET = ["，"] * 16 + ["。", "；", "？", ""]
_ENDS_OF_COUPLET = ["。"] * 12 + ["，", "，", "，", "；", "；", "？", "？", "！"]

import json
import os

R = dict(
    gloss_word=0.6,
    keep_word=0.5,
    keep_pair=0.15,
    keep=0.27,
    gloss=0.55,
    compound=0.07,
    rotate=0.25,
    swap=0.1,
    function=0.28,
    stray=0.14,
    comma=0.05,
    opener=0.35,
    closer=0.15,
    lines=0.05,
    aside=0.06,
    dropword=0.03,
    partial=0.06,
    modern=0.4,
    realaside=0.6,
)
R.update(json.loads(os.environ.get("R", "{}")))


class Expander:
    def __init__(self, poems: Sequence[str], prose: Sequence[str]) -> None:
        self._poems, self._prose = poems, prose
        self._glosses = glosses()
        self._words = {word: n for word, n in common_words(100).items() if len(word) == 2}
        self._ranked = sorted(self._words, key=self._words.__getitem__, reverse=True)
        self._compounds = defaultdict(list)
        for word in self._ranked:
            for character in word:
                self._compounds[character].append(word)

    def expand(self, poem: str, random: Random) -> str:
        # Translators differ: some stay close to the poem and some wander.
        freedom = random.uniform(0.4, 1.6)
        lines = lines_of(poem)
        text = ""
        if random.random() < R["partial"]:
            return (
                "，".join(
                    self._clause(line, freedom, random) for line in lines[: random.randint(1, 2)]
                )
                + "。"
            )
        for couplet in (lines[:2], lines[2:]):
            if random.random() < R["lines"] * freedom:
                couplet.reverse()
            for line, ends in zip(couplet, (_ENDS_WITHIN_COUPLET, _ENDS_OF_COUPLET), strict=True):
                if random.random() < R["aside"] * freedom:
                    if random.random() < R["realaside"]:
                        text += random.choice(lines_of(random.choice(self._prose)))[:14] + "，"
                    else:
                        text += (
                            "".join(self._stray(random) for _ in range(random.randint(2, 4))) + "，"
                        )
                text += self._clause(line, freedom, random) + random.choice(ends)
        return text

    def _clause(self, line: str, freedom: float, random: Random) -> str:
        chance = random.random
        words = [word for part in self._split(line) for word in self._render(part, freedom, random)]
        if chance() < R["rotate"] * freedom and len(words) > 1:
            cut = random.randrange(1, len(words))
            words = words[cut:] + words[:cut]
        for place in range(1, len(words)):
            if chance() < R["swap"] * freedom:
                words[place - 1], words[place] = words[place], words[place - 1]
        clause = random.choice(_OPENERS) if chance() < R["opener"] else ""
        for place, word in enumerate(words):
            if place and chance() < R["function"]:
                clause += random.choice(_FUNCTION_WORDS)
            elif place > 1 and chance() < R["comma"]:
                clause += "，"
            if chance() < R["stray"] * freedom:
                clause += self._stray(random)
            clause += word
        return clause + (random.choice(_CLOSERS) if chance() < R["closer"] else "")

    def _split(self, line: str) -> list[str]:
        """Pairs from the left, then the last three as 2 + 1 or 1 + 2, whichever holds a word."""
        pairs = [line[start : start + 2] for start in range(0, len(line) - 3, 2)]
        ends_in_word = line[-2:] in self._glosses or line[-2:] in self._words
        return pairs + ([line[-3], line[-2:]] if ends_in_word else [line[-3:-1], line[-1]])

    def _render(self, part: str, freedom: float, random: Random) -> list[str]:
        if len(part) == 2:
            if random.random() < R["dropword"] * freedom:
                return []
            if part in self._glosses and random.random() < R["gloss_word"]:
                return [_favouring_first(self._glosses[part], random)]
            if random.random() < (R["keep_word"] if part in self._words else R["keep_pair"]):
                return [part]
        return [word for character in part if (word := self._word_for(character, random))]

    def _word_for(self, character: str, random: Random) -> str:
        """The character itself, a gloss, a modern word that contains it, or nothing."""
        roll = random.random()
        if (roll := roll - R["keep"]) < 0:
            return character
        if (roll := roll - R["gloss"]) < 0:
            return _favouring_first(self._glosses.get(character) or [character], random)
        if roll < R["compound"]:
            return _favouring_first(self._compounds.get(character, [character])[:20], random)
        return ""

    def _stray(self, random: Random) -> str:
        """A word from some other poem, which the model must learn to pass over."""
        if random.random() < R["modern"]:
            return self._ranked[int(len(self._ranked) * random.random() ** 4)]
        line = random.choice(lines_of(random.choice(self._poems)))
        return self._word_for(random.choice(line), random)


def _favouring_first(options: Sequence[str], random: Random) -> str:
    return options[int(len(options) * random.random() ** 1.7)]
