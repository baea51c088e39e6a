"""A model that composes: what `shiyun.load` returns for the style task."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any

from shiyun.core.errors import UserError
from shiyun.corpora.themes import theme_named
from shiyun.style.language_model import BATCH, Draw, LanguageModel
from shiyun.style.prompts import Prompt, instruction, understand
from shiyun.style.request import MAX_POEMS, Composed, Request
from shiyun.style.storage import Trained
from shiyun.text.characters import has_chinese, normalise_free_verse, simplify

_LEAST_ROOM = 16


@dataclass(frozen=True)
class Order:
    """A request that has been checked, so it cannot harm the others of its batch."""

    request: Request
    prompt: Prompt
    opening_as_typed: str
    draw: Draw


class Composer:
    def __init__(self, trained: Trained, name: str) -> None:
        self.trained, self.name = trained, name

    @property
    def themes(self) -> list[str]:
        return [theme for theme in self.trained.card.themes if theme]

    def compose(self, prompt: str = "", **options: Any) -> Composed:
        """One poem. The options are the fields of `Request`."""
        return self.compose_many(1, prompt, **options)[0]

    def compose_many(self, count: int, prompt: str = "", **options: Any) -> list[Composed]:
        """With a seed, the poems are those of that seed and the ones after it."""
        if not 1 <= count <= MAX_POEMS:
            raise UserError(f"Ask for 1 to {MAX_POEMS} poems.")
        request = Request.of(prompt=prompt, **options)
        seeds = (None if request.seed is None else request.seed + n for n in range(count))
        return self.fulfil([self.order(request.model_copy(update={"seed": n})) for n in seeds])

    def order(self, request: Request) -> Order:
        card, model = self.trained.card, self.trained.model
        for name, text in (("prompt", request.prompt), ("opening", request.opening)):
            if text.strip() and not has_chinese(text):
                raise UserError(f"{name}: has no Chinese characters.")
        prompt = understand(request.prompt, self.themes)
        if prompt.opening and request.opening:
            raise UserError("prompt: is opening lines, and so is opening. Give one of them.")
        theme = theme_named(simplify(request.theme)) or prompt.theme
        if theme and theme not in self.themes:
            known = ", ".join(self.themes) or "none"
            raise UserError(f"theme: {self.name} has no theme {theme!r}. Its themes: {known}.")
        if request.code is not None and request.code >= card.codes:
            raise UserError(f"code: {self.name} has {card.codes} style codes, numbered from 0.")
        seed = secrets.randbelow(10**9) if request.seed is None else request.seed
        code = seed % card.codes if card.codes and request.code is None else request.code
        typed = (request.prompt if prompt.opening else request.opening).strip()
        prompt = replace(prompt, theme=theme, opening=normalise_free_verse(typed), code=code)
        ids = model.prompt_ids(prompt)
        if (room := model.max_length - len(ids)) < _LEAST_ROOM:
            raise UserError(f"prompt: leaves no room for a poem in {model.max_length} tokens.")
        draw = Draw(ids, seed, min(room, card.most_tokens), **card.sampling.manner)
        draw = draw._replace(temperature=request.temperature or draw.temperature)
        return Order(request, prompt, typed, draw)

    def fulfil(self, orders: Sequence[Order], model: LanguageModel | None = None) -> list[Composed]:
        samples = (model or self.trained.model).sample([order.draw for order in orders])
        return [self._present(order, ids) for order, ids in zip(orders, samples, strict=True)]

    def stream(self, orders: Sequence[Order]) -> Iterator[tuple[int, str | Composed]]:
        """By row: pieces of text that add up to its poem, and then its result."""
        assert len(orders) <= BATCH
        samples: list[list[int]] = [[] for _ in orders]
        sent = [0] * len(orders)
        for row, token, last in self.trained.model.stream([order.draw for order in orders]):
            samples[row].append(token)
            text = self._text(orders[row], samples[row])
            if piece := text[sent[row] :]:
                sent[row] = len(text)
                yield row, piece
            if last:
                yield row, self._present(orders[row], samples[row])

    @cached_property
    def survey(self) -> list[Composed]:
        """The poems that a model is measured by: no subject, and themes as its corpus has them."""
        card = self.trained.card
        random = Random(card.sampling.seed)
        themes = random.choices(
            list(card.themes), list(card.themes.values()), k=card.sampling.poems
        )
        orders = [
            self.order(Request.of(theme=each, seed=random.getrandbits(48))) for each in themes
        ]
        return self.fulfil(orders, self.trained.model.for_bulk_work())

    def _text(self, order: Order, ids: list[int]) -> str:
        # A token can end in the middle of a character, which shows as U+FFFD until the next.
        written = self.trained.model.decode(ids).replace("\ufffd", "")
        return (order.opening_as_typed + written).strip()

    def _present(self, order: Order, ids: list[int]) -> Composed:
        model = self.trained.model
        return Composed(
            prompt=order.request.prompt,
            poem=self._text(order, ids),
            model=self.name,
            theme=order.prompt.theme,
            instruction=instruction(order.prompt, model.label),
            seed=order.draw.seed,
            code=order.prompt.code,
            ended=model.ended(ids),
            recited=self.trained.runs.found_in(model.decode(ids)),
        )
