import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiyun.core.errors import UserError
from shiyun.scoring.checker import check
from shiyun.text.forms import punctuate
from shiyun.text.metre import patterns
from shiyun.text.rhyme_books import LEVEL, OBLIQUE, rhyme_book

REGULAR = "白日依山尽，黄河入海流。欲穷千里目，更上一层楼。"


@pytest.mark.parametrize(
    ("poem", "group"),
    [
        (REGULAR, "十一尤"),
        ("朝辭白帝彩雲間，千里江陵一日還。兩岸猿聲啼不住，輕舟已過萬重山。", "十五删"),
        ("月落乌啼霜满天，江枫渔火对愁眠。姑苏城外寒山寺，夜半钟声到客船。", "一先"),
        ("山中相送罢，日暮掩柴扉。春草明年绿，王孙归不归。", "五微"),
    ],
)
def test_the_four_patterns_pass(poem, group):
    result = check(poem)
    assert (result.rhyme, result.tones, result.rhyme_group, result.faults) == (
        True,
        True,
        group,
        [],
    )


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("黄河", "黄水", (2, 2, "tone")),
        ("里目", "里天", (3, 5, "ending")),
        ("黄河", "大河", (2, 1, "孤平")),
        ("一层", "高层", (4, 3, "三平尾")),
        ("海流", "海东", (2, 5, "rhyme")),
        ("海流", "海楼", (4, 5, "repeated rhyme")),
    ],
)
def test_each_fault_is_marked_where_it_is(old, new, fault):
    faults = check(REGULAR.replace(old, new)).faults
    assert [(each.line, each.position, each.rule) for each in faults] == [fault]


def test_a_level_third_character_mends_a_lone_level():
    assert check(REGULAR.replace("黄河入", "大河归")).faults == []


def test_the_basic_rules():
    # 渭城曲 rhymes, but its third line does not follow the tones of its second (失粘).
    result = check("渭城朝雨浥轻尘，客舍青青柳色新。劝君更尽一杯酒，西出阳关无故人。")
    assert (result.rhyme, result.tones) == (True, False)
    assert check("千山鸟飞绝，万径人踪灭。孤舟蓑笠翁，独钓寒江雪。").rhyme
    assert check("白日依山尽，黄河入海。").problem.endswith("5, 4 characters.")


def test_the_two_books_differ_as_the_language_has():
    old, new = rhyme_book("pingshui"), rhyme_book("xinyun")
    assert (old.tones("竹"), new.tones("竹")) == ({OBLIQUE}, {LEVEL})
    assert old.groups("斜") & old.groups("花") and not new.groups("斜") & new.groups("花")
    assert new.groups("东") == new.groups("青") and not old.groups("东") & old.groups("青")
    assert [new.level_group(each).name for each in "诗西鱼"] == ["十三支", "十二齐", "十二齐"]
    assert new.tones("长") == {LEVEL, OBLIQUE}
    assert (len(old.level_groups), len(new.level_groups)) == (30, 14)


def test_a_rare_reading_passes_the_checker_but_is_not_written_with():
    book = rhyme_book()
    assert book.tones("不") == {LEVEL, OBLIQUE}
    assert {group.tone for group in book.usual_groups("不")} == {OBLIQUE}
    assert book.usual_groups("看") == book.groups("看")


def test_a_group_goes_by_several_names():
    book = rhyme_book()
    assert {book.level_group(name).name for name in ("十一尤", "尤", "下平十一尤", "樓")} == {
        "十一尤"
    }
    with pytest.raises(UserError, match="Choose from: 一东 二冬"):
        book.level_group("月")


@given(pattern=st.sampled_from(patterns(5) + patterns(7)), data=st.data())
def test_any_filling_of_a_pattern_passes_and_a_changed_even_tone_does_not(pattern, data):
    level, oblique, rhyme_words = (
        "天山花春",
        "月水白雪",
        iter(data.draw(st.permutations("楼流秋舟"))),
    )
    choices = {LEVEL: level, OBLIQUE: oblique, None: level + oblique}
    characters = [
        next(rhyme_words) if cell.rhymes else data.draw(st.sampled_from(choices[cell.tone]))
        for cell in pattern
    ]
    passed = check(punctuate("".join(characters)))
    assert passed.rhyme and passed.tones and not passed.faults
    place = data.draw(st.integers(0, 3)) * len(pattern) // 4 + data.draw(st.sampled_from([1, 3]))
    characters[place] = "月" if characters[place] in level else "天"
    failed = check(punctuate("".join(characters)))
    assert failed.faults and not failed.tones
