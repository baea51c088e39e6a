"""A causal model with its tokenizer: what it samples, and how likely it finds a text."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from shiyun.core.hardware import training_dtype
from shiyun.style.prompts import Prompt, prompt_ids
from shiyun.style.shared_prompts import set_aside, taking_contexts
from shiyun.text.characters import han_only

BATCH = 64
_SCORING_BATCH = 4
# A poem may not end before it has begun.
_FEWEST_TOKENS = 8

# A prompt, and completions of it.
Completed = tuple[list[int], Sequence[list[int]]]


class Draw(NamedTuple):
    """One sample to make. Its seed is its own, so the others of its batch do not change it."""

    prompt: list[int]
    seed: int
    most_tokens: int
    temperature: float = 1.0
    top_p: float = 1.0
    repeat_cost: float = 0.0  # in nats, for a token that doubles the last or repeats a pair


class _Echoes:
    """What a sample would repeat by its next token. Marks and line breaks may repeat freely."""

    def __init__(self) -> None:
        self._followers: dict[int, set[int]] = {}
        self._last: int | None = None

    def add(self, token: int, is_word: bool) -> None:
        if is_word and self._last is not None:
            self._followers[self._last].add(token)
        self._followers.setdefault(token, {token} if is_word else set())
        self._last = token

    def repeats(self) -> list[int]:
        return [] if self._last is None else list(self._followers[self._last])


@dataclass(frozen=True)
class LanguageModel:
    network: Any
    tokenizer: Any
    label: str  # the style's name in instructions
    max_length: int

    def prompt_ids(self, prompt: Prompt) -> list[int]:
        return prompt_ids(self.tokenizer, prompt, self.label)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(ids), skip_special_tokens=True))

    def ended(self, ids: Sequence[int]) -> bool:
        return bool(ids[-1] == self.tokenizer.eos_token_id)

    def for_bulk_work(self) -> LanguageModel:
        """In bf16 where the chip has it. That is faster, but a sample then depends on its batch."""
        dtype = training_dtype(self.network.device)
        if dtype == self.network.dtype:
            return self
        return replace(self, network=copy.deepcopy(self.network).to(dtype))

    def sample(self, draws: Sequence[Draw]) -> list[list[int]]:
        samples: list[list[int]] = [[] for _ in draws]
        order = sorted(range(len(draws)), key=lambda row: len(draws[row].prompt))
        for start in range(0, len(order), BATCH):
            rows = order[start : start + BATCH]
            for place, token, _ in self.stream([draws[row] for row in rows]):
                samples[rows[place]].append(token)
        return samples

    @torch.inference_mode()
    def stream(self, draws: Sequence[Draw]) -> Iterator[tuple[int, int, bool]]:
        """Each token as it is drawn: its row, its id, and whether it is that row's last."""
        device, end = self.network.device, self.tokenizer.eos_token_id
        prompts = [torch.tensor(draw.prompt) for draw in draws]
        ids = pad_sequence(prompts, batch_first=True, padding_side="left").to(device)
        ones = list(map(torch.ones_like, prompts))
        mask = pad_sequence(ones, batch_first=True, padding_side="left").to(device)
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        generators = [torch.Generator(device).manual_seed(draw.seed) for draw in draws]
        barred = [token for token in self.tokenizer.added_tokens_decoder if token != end]
        rows, cache, echoes = list(range(len(draws))), None, [_Echoes() for _ in draws]
        for count in range(1, max(draw.most_tokens for draw in draws) + 1):
            output = self.network(
                input_ids=ids,
                attention_mask=mask,
                position_ids=positions,
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )
            logits, cache = output.logits[:, -1, : len(self.tokenizer)].float(), output.cache
            logits[:, barred if count > _FEWEST_TOKENS else [*barred, end]] = -torch.inf
            for place, row in enumerate(rows):
                logits[place, echoes[row].repeats()] -= draws[row].repeat_cost
            ids = _draw(logits, [draws[row] for row in rows], [generators[row] for row in rows])
            going = []
            for place, (row, token) in enumerate(zip(rows, ids.tolist(), strict=True)):
                last = token == end or count == draws[row].most_tokens
                echoes[row].add(token, is_word=bool(han_only(self.decode([token]))))
                going += [] if last else [place]
                yield row, token, last
            if not going:
                return
            if len(going) < len(rows):
                cache.reorder_cache(torch.tensor(going, device=device))
            rows, ids, positions = (
                [rows[p] for p in going],
                ids[going, None],
                positions[going, -1:] + 1,
            )
            mask = torch.nn.functional.pad(mask[going], (0, 1), value=1)

    @torch.inference_mode()
    def predictions(self, asked: Sequence[Completed]) -> Iterator[list[Tensor]]:
        """For each prompt, the log-probabilities [tokens, vocabulary] along each completion.

        All the prompts have as many completions.
        """
        for start in range(0, len(asked), _SCORING_BATCH):
            batch = asked[start : start + _SCORING_BATCH]
            prompts, contexts = set_aside(self.network, [prompt for prompt, _ in batch])
            sides = zip(*(completions for _, completions in batch), strict=True)
            rows = [row for side in sides for row in zip(prompts, side, strict=True)]
            tokens = [torch.tensor(a + b, device=self.network.device) for a, b in rows]
            with taking_contexts(self.network):
                logits = self.network(
                    input_ids=pad_sequence(tokens, batch_first=True),
                    attention_mask=pad_sequence([*map(torch.ones_like, tokens)], batch_first=True),
                    use_cache=False,
                    **contexts,
                ).logits
            along = [
                row[len(prompt) - 1 :][: len(completion)]
                for row, (prompt, completion) in zip(logits, rows, strict=True)
            ]
            for place in range(len(batch)):
                yield [each.float().log_softmax(-1) for each in along[place :: len(batch)]]

    def log_probabilities(self, asked: Sequence[Completed]) -> list[list[float]]:
        """Of each completion of each prompt."""
        lengths = [len(prompt) + max(map(len, completions)) for prompt, completions in asked]
        order = sorted(range(len(asked)), key=lengths.__getitem__)
        totals: list[list[float]] = [[] for _ in asked]
        for row, found in zip(order, self.predictions([asked[row] for row in order]), strict=True):
            for each, ids in zip(found, asked[row][1], strict=True):
                totals[row].append(float(each[range(len(ids)), ids].sum()))
        return totals


def _draw(logits: Tensor, draws: Sequence[Draw], generators: Sequence[torch.Generator]) -> Tensor:
    """Nucleus sampling. As a race of exponentials, it is not upset by rounding in the logits."""
    temperature, top_p = logits.new_tensor([(draw.temperature, draw.top_p) for draw in draws]).T
    chances = (logits / temperature[:, None]).softmax(-1)
    ranked = chances.sort(descending=True).values
    last = (ranked.cumsum(-1) < top_p[:, None]).sum(-1, keepdim=True).clamp(max=ranked.size(1) - 1)
    chances[chances < ranked.gather(1, last)] = 0
    luck = [torch.rand(logits.size(1), generator=each, device=each.device) for each in generators]
    return (chances / -torch.stack(luck).log()).argmax(-1)
