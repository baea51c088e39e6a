"""A model that writes: what `shiyun.load` returns for the quatrain task."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from shiyun.quatrain.advice import advise
from shiyun.quatrain.alignment import align
from shiyun.quatrain.commission import Commission, commission
from shiyun.quatrain.guide import Brief, Lore
from shiyun.quatrain.likelihood import batches_by_form, read_back
from shiyun.quatrain.request import Candidate, Explanation, LineSource, Request, Written
from shiyun.quatrain.search import Found, search
from shiyun.quatrain.storage import Trained
from shiyun.text.characters import han_only, is_traditional, to_traditional
from shiyun.text.forms import lines_of, punctuate
from shiyun.text.metre import OPEN, find_faults
from shiyun.text.prosody import shared_rhyme, tone_marks
from shiyun.text.rhyme_books import rhyme_book

SEARCH_BATCH = 16
# Candidates differ in at least this share of the characters that are not kept.
DIFFERENT_SHARE = 0.2


class QuatrainWriter:
    def __init__(self, trained: Trained, name: str) -> None:
        self.trained, self.name = trained, name
        self._lore = Lore(trained.codec.vocabulary, trained.memory)

    def write(self, text: str, **options: Any) -> Written:
        """A quatrain from a paragraph. The options are the fields of `Options`."""
        return self.write_all([text], **options)[0]

    def write_all(self, texts: Iterable[str], **options: Any) -> list[Written]:
        return self.fulfil([commission(Request.of(text=text, **options)) for text in texts])

    def fulfil(self, commissions: Sequence[Commission]) -> list[Written]:
        """Commissions have been checked, so none can harm the others of its batch."""
        briefs = [brief for each in commissions for brief in each.briefs]
        found = iter(self.find(briefs))
        return [self._present(each, [next(found) for _ in each.briefs]) for each in commissions]

    def find(self, briefs: Sequence[Brief]) -> list[list[Found]]:
        """The candidates for each brief, best first. Each search steers away from those before."""
        model, codec = self.trained.model, self.trained.codec
        found: list[list[Found]] = [[] for _ in briefs]
        texts = [brief.text for brief in briefs]
        for turn in range(max((brief.candidates for brief in briefs), default=0)):
            pending = [brief.form if turn < brief.candidates else None for brief in briefs]
            for _, rows in batches_by_form(texts, pending, SEARCH_BATCH):
                steered = [
                    replace(briefs[row], unlike=[each.poem for each in found[row]]) for row in rows
                ]
                beams = search(model, codec, self._lore, steered)
                for row, brief, beam in zip(rows, steered, beams, strict=True):
                    found[row] += [each for each in beam if _is_new(each.poem, brief)][:1]
        return [sorted(poems, key=lambda each: -each.score) for poems in found]

    def _present(self, commission: Commission, found: list[list[Found]]) -> Written:
        request, parts = commission.request, [brief.text for brief in commission.briefs]
        # Where one quatrain of a sequence has fewer candidates than another, its last is reused.
        ranks = range(max(map(len, found)))
        sequences = [[poems[min(rank, len(poems) - 1)] for poems in found] for rank in ranks]
        candidates = [self._candidate(commission, sequence) for sequence in sequences]
        best = [each.poem for each in sequences[0]]
        return Written(
            **candidates[0].model_dump(),
            text=request.text,
            form=request.form,
            model=self.name,
            candidates=candidates,
            advice=list(advise(request.text, parts, self.trained.codec.vocabulary)),
            explanation=self._explain(commission, best) if request.explain else None,
        )

    def _candidate(self, commission: Commission, sequence: list[Found]) -> Candidate:
        request, poems = commission.request, [each.poem for each in sequence]
        book, shown = rhyme_book(request.rhyme_book), _as_shown(commission, poems)
        group = book.level_group(request.rhyme) if request.rhyme else None
        recalled = {line for poem in poems for line in self.trained.memory.recalled(poem)}
        lines = zip(lines_of("".join(poems)), lines_of(shown), strict=True)
        checked = poems if request.metre else []
        rhymes = [shared_rhyme(poem, book.name) for poem in poems]
        endings = enumerate(line[-1] for line in lines_of("".join(poems)))
        return Candidate(
            poem=shown,
            score=round(sum(each.score for each in sequence), 2),
            rhymes=[rhyme and rhyme.name for rhyme in rhymes],
            tones=[marks for poem in poems for marks in tone_marks(poem, book.name)],
            rhyming_lines=[
                number + 1
                for number, ending in endings
                if number % 4 != 2 and rhymes[number // 4] in book.groups(ending)
            ],
            recalled_lines=[as_shown for line, as_shown in lines if line in recalled],
            faults=[
                str(fault) for poem in checked for fault in find_faults(han_only(poem), book, group)
            ],
        )

    def _explain(self, commission: Commission, poems: list[str]) -> Explanation:
        script = to_traditional if is_traditional(commission.request.text) else str
        aligned = [
            align(poem, brief.text) for poem, brief in zip(poems, commission.briefs, strict=True)
        ]
        sources = [words for by_line, _ in aligned for words in by_line]
        return Explanation(
            lines=[
                LineSource(line=line, words=list(map(script, words)))
                for line, words in zip(lines_of(_as_shown(commission, poems)), sources, strict=True)
            ],
            left_out=[script(word) for _, unused in aligned for word in unused],
            read_back=script("".join(read_back(self.trained.model, self.trained.codec, poems))),
        )


def _is_new(poem: str, brief: Brief) -> bool:
    free = brief.kept.count(OPEN) if brief.kept else len(han_only(poem))
    differences = (sum(map(str.__ne__, poem, earlier, strict=False)) for earlier in brief.unlike)
    return all(count >= max(1, DIFFERENT_SHARE * free) for count in differences)


def _as_shown(commission: Commission, poems: list[str]) -> str:
    """A quatrain a line, in the writer's script, with what they kept exactly as they typed it."""
    text = "".join(poems)
    written = han_only(to_traditional(text) if is_traditional(commission.request.text) else text)
    pairs = zip(written, commission.kept_as_typed, strict=True)
    characters = "".join(new if kept == OPEN else kept for new, kept in pairs)
    size = len(characters) // len(poems)
    return "\n".join(
        punctuate(characters[start : start + size]) for start in range(0, len(characters), size)
    )
