"""Synthetic vernacular for the warm start: a poem is loosened word by word, afresh on each draw."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from shiyun.corpora.glosses import glosses
from shiyun.text.forms import lines_of
from shiyun.text.words import common_words

# In these lists, repeats stand for frequency.
_FUNCTION_WORDS = (
    "的 的 的 的 的 的 的 的 的 的 的 的 的 的 了 了 了 着 着 着 在 在 在 是 是 也 也 都 地 得 "
    "里 上 中 那 这 我 你 他 她 又 就 还 却 把 被 让 和 与 有 到 从 向 对 像 如 已 正 便 才 只 "
    "会 能 要 更 很 而 之 一 一片 一个 一样 般 已经 正在 好像 仿佛 如同 起来 出 起 来 去 们 "
    "自己 这样 那样 多么 十分 到处 时候 还是 就是 可以"
).split()
_OPENERS = (
    "我 我 我 我 你 你 他 她 它 那 那 这 这 在 在 在 只 却 而 但 又 我们 他们 人们 只见 只有 "
    "可是 但是 如今 此时 于是 因为 所以 虽然 如果 即使 就像 好像 仿佛 原来 还是 那些 这些 "
    "这里 那里 我的 你的 看着"
).split()
_CLOSERS = "了 了 了 呢 呢 啊 吧 吗 着 的 里 中 上 时 一样 之中 的时候".split()
_ENDS_WITHIN_COUPLET = [*"，" * 16, *"。；？", ""]
_ENDS_OF_COUPLET = "。" * 12 + "，，，；；？？！"

# The chance of each change to a two-character phrase, and then to a character.
_GLOSS_PHRASE, _KEEP_WORD, _KEEP_PHRASE = 0.72, 0.4, 0.08
_KEEP, _GLOSS, _COMPOUND = 0.17, 0.62, 0.08
# The chance of adding each kind of word, and of giving only a poem's opening.
_OPENER, _FUNCTION, _COMMA, _CLOSER = 0.35, 0.28, 0.05, 0.15
_OPENING_ONLY = 0.06
# These chances are multiplied by the translator's freedom.
_SWAP_LINES, _ROTATE, _SWAP_WORDS = 0.04, 0.15, 0.06
_STRAY, _ASIDE = 0.14, 0.06
_OMIT = 0.025  # and this by its square
# Most translators stay close. Some only take a theme, as a poet must from an everyday paragraph.
_CLOSE, _LOOSE, _LOOSE_SHARE = (0.4, 1.6), (2.0, 4.0), 0.12


class Expander:
    def __init__(self, poems: Sequence[str], prose: Sequence[str]) -> None:
        self._poems, self._prose, self._glosses = poems, prose, glosses()
        self._words = {word: count for word, count in common_words(100).items() if len(word) == 2}
        self._ranked_words = sorted(self._words, key=self._words.__getitem__, reverse=True)
        self._compounds = defaultdict(list)
        for word in self._ranked_words:
            for character in word:
                self._compounds[character].append(word)

    def expand(self, poem: str, random: Random) -> str:
        freedom = random.uniform(*(_LOOSE if random.random() < _LOOSE_SHARE else _CLOSE))
        lines = lines_of(poem)
        if random.random() < _OPENING_ONLY:
            opening = lines[: random.randint(1, 2)]
            return "，".join(self._clause(line, freedom, random) for line in opening) + "。"
        text = ""
        for couplet in (lines[:2], lines[2:]):
            if random.random() < _SWAP_LINES * freedom:
                couplet.reverse()
            for line, ends in zip(couplet, (_ENDS_WITHIN_COUPLET, _ENDS_OF_COUPLET), strict=True):
                if random.random() < _ASIDE * freedom:
                    text += self._prose_clause(random)[:14] + "，"
                text += self._clause(line, freedom, random) + random.choice(ends)
        return text

    def _clause(self, line: str, freedom: float, random: Random) -> str:
        chance = random.random
        parts = [part for part in self._split(line) if chance() >= _OMIT * freedom**2] or [line[:2]]
        words = [word for part in parts for word in self._render(part, random)] or [line[0]]
        if chance() < _ROTATE * freedom:
            cut = random.randrange(len(words))
            words = words[cut:] + words[:cut]
        for place in range(1, len(words)):
            if chance() < _SWAP_WORDS * freedom:
                words[place - 1], words[place] = words[place], words[place - 1]
        clause = random.choice(_OPENERS) if chance() < _OPENER else ""
        for place, word in enumerate(words):
            if place and chance() < _FUNCTION:
                clause += random.choice(_FUNCTION_WORDS)
            elif place > 1 and chance() < _COMMA:
                clause += "，"
            if chance() < _STRAY * freedom:
                clause += self._stray(freedom, random)
            clause += word
        return clause + (random.choice(_CLOSERS) if chance() < _CLOSER else "")

    def _split(self, line: str) -> list[str]:
        """Pairs from the left, then the last three as 2 + 1 or 1 + 2, whichever holds a word."""
        pairs = [line[start : start + 2] for start in range(0, len(line) - 3, 2)]
        ends_in_word = line[-2:] in self._glosses or line[-2:] in self._words
        return pairs + ([line[-3], line[-2:]] if ends_in_word else [line[-3:-1], line[-1]])

    def _render(self, part: str, random: Random) -> list[str]:
        if len(part) == 2:
            if part in self._glosses and random.random() < _GLOSS_PHRASE:
                return [_favouring_first(self._glosses[part], random)]
            if random.random() < (_KEEP_WORD if part in self._words else _KEEP_PHRASE):
                return [part]
        return [word for character in part if (word := self._word_for(character, random))]

    def _word_for(self, character: str, random: Random) -> str:
        """The character itself, a gloss, a modern word that contains it, or nothing."""
        roll = random.random()
        if roll < _KEEP:
            return character
        if roll < _KEEP + _GLOSS:
            return _favouring_first(self._glosses.get(character, [character]), random)
        if roll < _KEEP + _GLOSS + _COMPOUND:
            return _favouring_first(self._compounds.get(character, [character])[:20], random)
        return ""

    def _stray(self, freedom: float, random: Random) -> str:
        """Words from elsewhere, which the model must learn to pass over."""
        roll = random.random()
        if roll < 0.2 * freedom:
            clause = self._prose_clause(random)
            start = random.randrange(max(1, len(clause) - 2))
            return clause[start : start + random.randint(2, 4)]
        if roll < 0.2 * freedom + 0.25:
            return _favouring_first(self._ranked_words, random, strength=4)
        line = random.choice(lines_of(random.choice(self._poems)))
        return self._word_for(random.choice(line), random)

    def _prose_clause(self, random: Random) -> str:
        return random.choice(lines_of(random.choice(self._prose)) or [""])


def _favouring_first(options: Sequence[str], random: Random, strength: float = 1.7) -> str:
    return options[int(len(options) * random.random() ** strength)]
