"""What each step trains on. A batch depends on the seed and the step alone."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

from shiyun.corpora.cleaning import Pair
from shiyun.corpora.packed import Picked
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus
from shiyun.quatrain.expansion import Expander
from shiyun.text.forms import LINE_WIDTH, Form, form_of

# This many batches are drawn together and sorted by length, so that few positions are filler.
POOL = 8


@dataclass(frozen=True)
class Expansions:
    form: Form
    pairs: list[Pair]


class Batches:
    def __init__(self, config: QuatrainConfig, corpus: QuatrainCorpus) -> None:
        self._seed, self._size = config.seed, config.train.batch
        self._last_pool = (config.train.steps - 1) // POOL
        shuffle, verse = self.random("order").sample, corpus.verse
        parts = range(len(corpus.poems)), range(len(corpus.poems), len(verse))
        order = [row for part in parts for row in shuffle(part, len(part))]
        forms = list(map(form_of, verse))
        self._all_poems = Picked(verse, order)
        self._poems = {
            form: Picked(verse, [row for row in order if forms[row] == form]) for form in LINE_WIDTH
        }
        self._prose, self._pairs = sorted(corpus.prose, key=len), corpus.pairs
        self._pool: tuple[int, list[Expansions]] = (-1, [])

    def random(self, *key: object) -> Random:
        return Random(repr((self._seed, *key)))

    def expansions(self, step: int) -> Expansions:
        number, place = divmod(step, POOL)
        if self._pool[0] != number:
            self._pool = number, self._draw_pool(self._last_pool - number)
        return self._pool[1][place]

    def poems(self, count: int, *key: object) -> tuple[Form, list[str]]:
        """Poems of one form. Forms come up as often as they do in the corpus."""
        random = self.random("poems", *key)
        form = form_of(random.choice(self._all_poems)) or "qijue"
        return form, random.choices(self._poems[form], k=count)

    def paragraphs(self, count: int, *key: object) -> list[str]:
        """Paragraphs of about one length."""
        random = self.random("prose", *key)
        window = max(count, len(self._prose) // POOL)
        start = random.randrange(1 - window, len(self._prose))
        return random.choices(self._prose[max(start, 0) : start + window], k=count)

    def pairs(self, count: int, step: int) -> list[Pair]:
        """The user's own pairs, of one form."""
        random = self.random("pairs", step)
        form = random.choice(self._pair_forms)
        return random.choices(self._pairs_by_form[form], k=count)

    @cached_property
    def _pair_forms(self) -> list[Form]:
        return [pair.form for pair in self._pairs]

    @cached_property
    def _pairs_by_form(self) -> dict[Form, list[Pair]]:
        return {form: [pair for pair in self._pairs if pair.form == form] for form in LINE_WIDTH}

    @cached_property
    def _expander(self) -> Expander:
        return Expander(self._all_poems, self._prose)

    def _draw_pool(self, number: int) -> list[Expansions]:
        """Each form goes through its poems in turn, and has its share of the batches.

        Pools are numbered from the end of training, which so falls on the true quatrains.
        """
        random, batches = self.random("expansions", number), []
        share = len(self._poems["wujue"]) / len(self._all_poems)
        first, last = number * POOL, (number + 1) * POOL
        wujue = range(int(first * share), int(last * share))
        spans: dict[Form, range] = {
            "wujue": wujue,
            "qijue": range(first - wujue.start, last - wujue.stop),
        }
        for form, span in spans.items():
            poems = self._poems[form]
            places = range(span.start * self._size, span.stop * self._size)
            drawn = (poems[place % len(poems)] for place in places)
            pairs = [Pair(self._expander.expand(poem, random), poem) for poem in drawn]
            pairs.sort(key=lambda pair: len(pair.vernacular))
            starts = range(0, len(pairs), self._size)
            batches += [Expansions(form, pairs[start : start + self._size]) for start in starts]
        random.shuffle(batches)
        return batches
