import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiyun.text.characters import HAN, fold, is_traditional, normalise_prose, unreadable


def test_scripts_and_variants_fold_together():
    assert fold("她對着鏡子梳粧，爲遠方的人發愁") == "她对着镜子梳妆，为远方的人发愁"
    assert fold("疎簷劒隠鴈徧") == "疏檐剑隐雁遍"


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("下雨了,燕子飞得很低.", "下雨了，燕子飞得很低。"),
        ("“走吧！！”他说……", "走吧！他说。"),
        ("春天 花开\n燕子来", "春天，花开，燕子来。"),
        ("2024年我在KTV想家", "年我在想家。"),
        ("3只鸟、１２棵树、20座山", "三只鸟，十二棵树，二十座山。"),
        ("前\0后\ud800", "前后。"),
        ("hello!", ""),
    ],
)
def test_prose_as_people_type_it(typed, read):
    assert normalise_prose(typed) == read


def test_what_cannot_be_read_is_listed():
    assert unreadable("2024年我在KTV想3个人😀。") == ["2024", "KTV", "😀"]


def test_script_is_told_by_the_weight_of_evidence():
    assert is_traditional("她對着鏡子梳粧，千里之外")
    assert not is_traditional("乾清宫后面的门开着")
    assert not is_traditional("山水")


@given(st.text() | st.text("春風 ,.。！a1“\n"))
def test_normalised_prose_is_clauses_of_han_characters(text):
    assert re.fullmatch(f"([{HAN}]+[，。？！；])*", normalise_prose(text))
