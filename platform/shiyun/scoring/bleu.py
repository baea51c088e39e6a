"""BLEU over characters, by sacrebleu, kept as per-poem counts so that it can be resampled."""

from collections.abc import Sequence

from sacrebleu.metrics.bleu import BLEU, BLEUScore

_BLEU = BLEU(tokenize="char", effective_order=True)


def bleu_statistics(outputs: Sequence[str], references: Sequence[str]) -> list[list[float]]:
    """For each output: its length, the reference's, then matched and total 1- to 4-grams."""
    pairs = zip(outputs, references, strict=True)
    scores = (_BLEU.sentence_score(output, [reference]) for output, reference in pairs)
    return [[score.sys_len, score.ref_len, *score.counts, *score.totals] for score in scores]


def bleu_of_sums(sums: Sequence[float]) -> BLEUScore:
    length, reference_length, *ngrams = map(int, sums)
    return BLEU.compute_bleu(ngrams[:4], ngrams[4:], length, reference_length, smooth_method="exp")


def bleu_of(statistics: Sequence[Sequence[float]]) -> BLEUScore:
    return bleu_of_sums([sum(column) for column in zip(*statistics, strict=True)])


def bleu(outputs: Sequence[str], references: Sequence[str]) -> float:
    return bleu_of(bleu_statistics(outputs, references)).score


def bleu_score(sums: Sequence[float]) -> float:
    return bleu_of_sums(sums).score
