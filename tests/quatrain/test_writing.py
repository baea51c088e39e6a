"""What a writer can ask for."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toy
from shiyun.core.errors import UserError
from shiyun.quatrain.alignment import align
from shiyun.quatrain.commission import commission
from shiyun.quatrain.guide import ODD_PAIR, REPEAT
from shiyun.quatrain.request import Request
from shiyun.scoring.checker import check
from shiyun.text.characters import fold, han_only
from shiyun.text.forms import form_of, lines_of
from toy import TEXT

TEXTS = [pair.vernacular for pair in toy.pairs(12, seed=5)]


@pytest.mark.parametrize("book", ["pingshui", "xinyun"])
@pytest.mark.parametrize("form", ["qijue", "wujue"])
def test_poems_keep_the_form_and_the_whole_metre(writer, form, book):
    for written in writer.write_all(TEXTS, form=form, rhyme_book=book):
        result = check(written.poem, book)
        assert (result.form, result.rhyme, result.tones, result.faults) == (form, True, True, [])


def test_metre_and_diction_can_be_switched_off(writer):
    text = toy.pairs(2, seed=5)[1].poem.replace("，", "你你，")
    assert not any(check(each.poem).faults == [] for each in writer.write_all(TEXTS, metre=False))
    assert "你" in writer.write(text, diction=False, metre=False).poem
    assert "你" not in writer.write(text).poem


def test_reduplication_is_no_repeat(writer):
    def cost_of_diction(line):
        poem = {1: line, 2: "黄河入海流", 3: "欲穷千里目", 4: "更上一层楼"}
        options = {"form": "wujue", "keep": poem, "metre": False}
        odd = writer.trained.memory.odd_diction(["，".join(poem.values())]) * 16
        plain, judged = (
            writer.write(TEXT, diction=each, **options).score for each in (False, True)
        )
        return plain - judged - ODD_PAIR * odd

    assert cost_of_diction("青青依山尽") == pytest.approx(0, abs=0.02)
    assert cost_of_diction("青山依青尽") == pytest.approx(REPEAT, abs=0.02)


def test_a_chosen_rhyme(writer):
    assert {each.rhymes[0] for each in writer.write_all(TEXTS, rhyme="楼")} == {"十一尤"}


def test_a_rhyme_that_the_model_has_no_words_for_is_owned_up_to(writer):
    written = writer.write(TEXT, rhyme="三肴")
    assert form_of(written.poem) == "qijue"
    assert written.rhymes != ["三肴"] and any("character 7" in fault for fault in written.faults)


def test_candidates_are_different_and_ranked(writer):
    written = writer.write(TEXT, candidates=4)
    scores = [each.score for each in written.candidates]
    assert len(scores) == 4 and scores == sorted(scores, reverse=True)
    assert written.poem == written.candidates[0].poem
    for one, other in combinations(written.candidates, 2):
        assert sum(map(str.__ne__, one.poem, other.poem, strict=True)) >= 6


def test_a_seed_gives_its_own_poem_whatever_shares_its_batch(writer):
    requests = [Request(text=TEXT, seed=seed) for seed in range(4)]
    requests += [
        Request(text=TEXTS[0], form="wujue", metre=False),
        Request(text=TEXT, acrostic="明月"),
    ]
    together = [each.poem for each in writer.fulfil(list(map(commission, requests)))]
    assert together == [writer.write(**request.model_dump()).poem for request in requests]
    assert len(set(together)) == len(requests)


def test_kept_lines_stay_and_the_rest_fits_them(writer):
    written = writer.write(TEXT, keep={4: "明月何时照我还。", 2: "__只隔"})
    lines = lines_of(written.poem)
    assert (lines[3], lines[1][2:4]) == ("明月何时照我还", "只隔")
    assert check(written.poem).faults == []


def test_an_acrostic_may_use_characters_that_the_model_lacks(writer):
    written = writer.write(TEXT, acrostic="鑫淼快樂", form="wujue")
    assert [line[0] for line in lines_of(written.poem)] == list("鑫淼快樂")
    assert check(written.poem).faults == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": {3: "______天"}}, r"line 3, character 7 \(天\) should be oblique"),
        ({"keep": {2: "______东", 4: "______楼"}}, "line 2.*is not in the rhyme 十一尤"),
        ({"keep": {2: "______东"}, "rhyme": "尤"}, "line 2.*is not in the rhyme 十一尤"),
        ({"keep": {2: "______楼", 4: "______楼"}}, "used twice"),
        ({"keep": {5: "山"}}, "no line 5"),
        ({"keep": {1: "春风又绿江南岸"}, "form": "wujue"}, "at most 5"),
        ({"keep": {1: "春"}, "acrostic": "秋"}, "both 秋 .* and 春"),
        ({"acrostic": "一二三四五"}, "1 to 4"),
        ({"acrostic": "AI山水"}, "1 to 4 Chinese"),
        ({"rhyme": "尤", "metre": False}, "metre switched off"),
        ({"candidates": 0}, "candidates: "),
        ({"colour": "red"}, "colour: "),
    ],
)
def test_what_cannot_be_met_is_named(writer, options, message):
    with pytest.raises(UserError, match=message):
        writer.write(TEXT, **options)


def test_traditional_script_is_answered_in_kind(writer):
    simplified = writer.write("风吹过长江两岸，远处的云间传来钟声,孤舟带着客人还乡.").poem
    traditional = writer.write("風吹過長江兩岸，遠處的雲間傳來鐘聲，孤舟帶着客人還鄉。").poem
    assert traditional != simplified == fold(traditional)


def test_a_long_text_becomes_a_sequence_with_nothing_cut(writer):
    text = "".join(TEXTS[:6])
    assert "".join(brief.text for brief in commission(Request(text=text)).briefs) == text
    written = writer.write(text, acrostic="一二三四五六")
    assert [form_of(poem) for poem in written.poem.split("\n")] == ["qijue"] * 3
    assert "".join(line[0] for line in lines_of(written.poem)[:6]) == "一二三四五六"
    assert "split" in [advice.kind for advice in written.advice]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("白云千里，明月照着江上的孤舟，夜半钟声，客人一夜不眠。", []),
        ("江上明月", ["short"]),
        ("江上明月，" * 28, ["long"]),
        ("2024年我在KTV", ["short", "few_images", "unused_characters"]),
        (
            "社会发展的规律取决于经济条件，所以必须认为问题的本质是矛盾。",
            ["few_images", "abstract", "unused_characters"],
        ),
    ],
)
def test_advice(writer, text, kinds):
    assert [advice.kind for advice in writer.write(text).advice] == kinds


def test_lines_are_traced_to_their_words_through_glosses():
    text = "太阳靠着山落下，黄河奔向大海。想要看到千里远，朋友，就再上一层楼。"
    sources, left_out = align("白日依山尽，黄河入海流。欲穷千里目，更上一层楼。", text)
    assert sources[0][:1] == ["太阳"] and "山" in sources[0]
    assert {"黄河", "大海"} <= set(sources[1]) and {"想要", "千里"} <= set(sources[2])
    assert "朋友" in left_out and "黄河" not in left_out


def test_an_explanation_covers_each_line(writer):
    written = writer.write(TEXT, explain=True)
    assert [each.line for each in written.explanation.lines] == lines_of(written.poem)
    assert all(word in TEXT for each in written.explanation.lines for word in each.words)
    assert han_only(written.explanation.read_back)


def test_a_recalled_line_is_flagged(writer):
    line = lines_of(toy.poems(2)[1])[0]
    assert writer.write(TEXT, keep={1: line}, metre=False).recalled_lines == [line]
    assert writer.write(TEXT).recalled_lines == []


@given(st.text(max_size=40), st.sampled_from(["qijue", "wujue"]))
def test_any_text_with_chinese_in_it_gives_a_poem(writer, noise, form):
    assert form_of(writer.write(f"{noise}山", form=form).poem) == form
