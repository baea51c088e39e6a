import json
import math

import numpy as np
import pytest

from shiyun.studies.designs import DESIGNS, Answer, Entry, Vote
from shiyun.studies.exchange import read_cases
from shiyun.studies.reliability import agreement, reliability
from shiyun.studies.report import StudyReport
from shiyun.studies.store import Rater, Study

ASPECTS = ["fluency", "coherence", "meaning", "poeticness"]


def report(design, votes):
    raters = [Rater(name, "") for name in {vote.rater for vote in votes}]
    found = StudyReport.of(Study("s", DESIGNS[design], raters, {}, len(votes), votes))
    json.dumps(found, default=vars, allow_nan=False)
    assert "nan" not in found.markdown().lower()
    return found


def rating(rater, system, poem, score, group="", form=""):
    answer = Answer(ratings=dict.fromkeys(ASPECTS, score))
    return Vote(rater, group, Entry(system, str(poem), form=form), None, answer)


def choice(rater, poem, a, b, chosen, knew=False):
    return Vote(
        rater, "", Entry(a, f"{a}{poem}"), Entry(b, f"{b}{poem}"), Answer(choice=chosen, knew=knew)
    )


def test_alpha_by_hand():
    # Each item has variance 2/3, and the totals 2, 5 and 5 have variance 2.
    found = reliability(np.array([[1, 1], [2, 3], [3, 2], [5, np.nan]]))
    assert (found.alpha, found.cases, found.omega) == (pytest.approx(2 / 3), 3, None)
    assert "1 cases lack an answer" in found.note and "three or more items" in found.note


def test_omega_recovers_a_planted_factor():
    loadings, noise = np.array([0.9, 0.7, 0.5, 0.3]), np.array([0.4, 0.5, 0.7, 0.9])
    # Scores with exactly the covariance that one factor implies.
    random = np.random.default_rng(0).normal(size=(40, 4))
    white, _ = np.linalg.qr(random - random.mean(0))
    table = white @ np.linalg.cholesky(np.outer(loadings, loadings) + np.diag(noise)).T * 40**0.5
    assert reliability(table).omega == pytest.approx(2.4**2 / (2.4**2 + 2.5), abs=1e-4)


def test_agreement_by_hand():
    # Of six values, three and three: 2 of 6 ordered pairs differ, against 18 of 30 by chance.
    counts = np.array([[2, 0], [0, 2], [1, 1], [1, 0]])
    assert agreement(counts, 1 - np.eye(2)) == pytest.approx(1 - (2 / 6) / (18 / 30))
    assert agreement(np.array([[3, 0]]), 1 - np.eye(2)) is None


def test_ratings_by_system_group_and_form():
    scores = {
        ("human", 1): (5, 4),
        ("human", 2): (4, 3),
        ("model", 3): (3, 2),
        ("model", 4): (2, 1),
    }
    votes = [
        rating(rater, system, poem, score, rater, "ci" if poem == 4 else "prose")
        for (system, poem), both in scores.items()
        for rater, score in zip(("expert", "amateur"), both, strict=True)
    ]
    tables = report("quatrain", votes).tables
    model = tables["systems"].rows["model"]
    assert (model["fluency"].value, model["fluency"].interval, model["total"].value) == (
        2,
        (1, 3),
        8,
    )
    assert tables["share_of_human"].rows["model"]["meaning"] == 50
    assert tables["groups"].rows["model / expert"]["fluency"].value == 2.5
    assert tables["forms"].rows["model / ci"]["fluency"].value == 1.5
    row = tables["reliability"].rows["fluency"]
    assert (row["alpha"], row["cases"], row["items"]) == (pytest.approx(1), 4, 2)
    assert row["agreement"] == pytest.approx(1 - 1 / (2 * 12 / 7))


def test_bradley_terry_counts_a_tie_as_half_on_either_side():
    votes = [choice("r", n, "x", "y", "a") for n in range(4)] + [choice("q", 0, "y", "x", "b")]
    votes += [
        choice("q", 1, "y", "x", "a"),
        choice("q", 2, "y", "x", "tie"),
        choice("q", 3, "x", "y", "tie"),
    ]
    rows = report("pairwise", votes).tables["systems"].rows
    gap = rows["x"]["strength"].value - rows["y"]["strength"].value
    assert gap == pytest.approx(math.log(6.25 / 2.25), abs=1e-5)
    assert (rows["x"]["win_rate"].value, rows["x"]["ties"], rows["x"]["votes"]) == (0.75, 2, 8)


def test_guesses_leave_out_known_poems():
    votes = [choice("r", n, "human", "m", "a") for n in range(4)]
    votes += [choice("q", 0, "m", "human", "b"), choice("q", 1, "m", "human", "a")]
    votes += [choice("q", 2, "m", "human", "b", knew=True)]
    row = report("turing", votes).tables["systems"].rows["m"]
    assert [row[name] for name in ("min", "mean", "max", "known")] == [0.5, 0.75, 1, 1]
    assert (row["p_answers"], row["p_raters"]) == pytest.approx((2 * 7 / 64, 0.5))


@pytest.mark.parametrize(
    ("design", "votes", "statement"),
    [
        ("style", [], "nothing to report"),
        ("quatrain", [rating("r", "m", n, n) for n in (1, 2, 3)], "With one rater"),
        ("quatrain", [rating(r, "m", n, 3) for r in "pqr" for n in range(4)], "the same total"),
        (
            "quatrain",
            [rating("r", "m", 1, 3)._replace(answer=Answer(ratings={"meaning": 2}))],
            "two or more",
        ),
        ("pairwise", [choice("r", 1, "x", "y", "a")], "Agreement needs two raters"),
        ("pairwise", [choice("r", 1, "x", "x", "tie")], "by one system"),
        ("turing", [choice("r", 1, "human", "m", "a", knew=True)], "are left out"),
    ],
)
def test_too_little_data_gives_a_statement_and_no_nan(design, votes, statement, tmp_path):
    found = report(design, votes)
    found.write(tmp_path / "report")
    assert statement in found.markdown()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffa,b\n1,1\n2,3\n3,2\n",
        "评分\r\n甲;乙;\r\n1;1;\r\n\r\n2;3;\r\n3;2;\r\n5;;",
        "1\t1\n2\t3\n3\t2",
        "ID,1,2\n7,1,1\n8,2,3\nx,3,2",
    ],
)
def test_reliability_of_any_table(cli, tmp_path, content):
    (tmp_path / "table.csv").write_text(content, encoding="utf-8")
    (found,) = cli("study", "reliability", tmp_path / "table.csv", "--json").json
    assert found["alpha"] == pytest.approx(2 / 3)
    (tmp_path / "table.csv").write_text("a,b\n2,good\n1,1\n")
    assert (
        "line 2: 'good' is not a number"
        in cli("study", "reliability", tmp_path / "table.csv").error
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.csv", "id,a,b\n7,1,2\n8,3,"),
        ("cases.jsonl", '{"id": 7, "a": 1, "b": 2}\n{"a": 3, "id": 8}'),
        ("cases.json", "[[1, 2], [3, null]]"),
    ],
)
def test_cases_are_the_same_in_any_format(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    np.testing.assert_array_equal(read_cases(tmp_path / name), [[1, 2], [3, np.nan]])
