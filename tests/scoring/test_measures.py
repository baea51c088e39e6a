import math

import pytest
import sacrebleu

from shiyun.quatrain.memory import Memory
from shiyun.scoring.baselines import extract
from shiyun.scoring.bleu import bleu
from shiyun.scoring.ranking import mean_estimate, rank
from shiyun.scoring.repetition import repetition_ratio
from shiyun.scoring.verse import copied_share, coverage
from toy import CLASSICS

COUPLET = "白日依山尽，黄河入海流"


def test_bleu_is_over_characters():
    assert bleu([COUPLET], [COUPLET]) == pytest.approx(100)
    assert bleu(["白日 依山 尽 ， 黄河 入海流"], [COUPLET]) == pytest.approx(100)
    # Changing the last of 11 characters loses one n-gram of each length.
    by_hand = 100 * (10 / 11 * 9 / 10 * 8 / 9 * 7 / 8) ** 0.25
    assert bleu([COUPLET[:-1] + "去"], [COUPLET]) == pytest.approx(by_hand)


def test_summed_counts_give_sacrebleus_corpus_score():
    outputs = [
        poem[:12] + other[12:20] for poem, other in zip(CLASSICS, CLASSICS[::-1], strict=True)
    ]
    expected = sacrebleu.corpus_bleu(outputs, [CLASSICS], tokenize="char").score
    assert bleu(outputs, CLASSICS) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "ratio"), [("山水风月", 0), ("山山水水", 0.5), ("巍巍巍巍巍", 0.8), ("", 0)]
)
def test_repetition_ratio(text, ratio):
    assert repetition_ratio(text) == pytest.approx(ratio)


def test_copying_counts_runs_of_three_and_coverage_distinct_characters():
    source = "白日依山，黄河和海。"
    assert copied_share(COUPLET, source) == 4 / 10
    assert coverage(COUPLET, source) == 7 / 8


def test_memory_knows_lines_and_pairs_within_lines():
    memory = Memory.of([CLASSICS[1]], [CLASSICS[0]], ["黄黄黄的"])
    assert memory.recalled("床前明月光，黄河入海去。欲穷千里目，白日依山高。") == [
        "床前明月光",
        "欲穷千里目",
    ]
    # 尽黄 spans a comma in the corpus, and 明月 is in no quatrain: two of four pairs are odd.
    assert memory.odd_diction(["山尽黄河，明月"]) == 0.5
    assert (memory.verse_likeness("白"), memory.verse_likeness("黄")) == (2, 0.5)


def test_the_extract_takes_the_most_verse_like_of_each_quarter():
    source = "".join(
        f"的{line[:2]}了{line[2:]}，" for line in CLASSICS[1].replace("。", "，").split("，")[:4]
    )
    assert extract(source, "wujue", lambda character: character not in "的了") == CLASSICS[1]


def test_pairing_tells_a_small_steady_gap_from_noise():
    base = [math.sin(n) * 10 for n in range(200)]
    noisy = [value + 5 * math.cos(3 * n) - 0.05 for n, value in enumerate(base)]
    scores = {"steady": [value - 0.1 for value in base], "best": base, "noisy": noisy}
    statistics = {name: [[[value, 1] for value in values]] for name, values in scores.items()}
    standings = {each.label: each for each in rank(statistics, lambda sums: sums[0] / sums[1])}
    verdicts = {label: each.verdict for label, each in standings.items()}
    assert verdicts == {"best": "best", "noisy": "tie", "steady": "worse"}
    assert standings["steady"].gap_interval == pytest.approx((-0.1, -0.1))
    # The values' deviation is 10/√2, so the interval is 2 × 1.96 × 7.07 / √200 wide.
    low, high = standings["best"].interval
    assert high - low == pytest.approx(1.96, rel=0.1)


def test_seeds_that_disagree_widen_the_interval():
    assert mean_estimate([[1.0] * 50]).interval == (1, 1)
    # A resample draws the low seed twice one time in four, and so too the high one.
    both = mean_estimate([[0.0] * 50, [2.0] * 50])
    assert (both.value, both.interval) == (1, (0, 2))
