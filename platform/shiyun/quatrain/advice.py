"""Advice on a writer's input. The paper (section 4.5) finds that classical images help, and that
description makes better poems than argument.
"""

import re
from collections.abc import Iterator

from shiyun.quatrain.request import Advice
from shiyun.quatrain.vocabulary import Vocabulary
from shiyun.text.characters import han_only, unreadable

SHORT, LONG = 20, 100
FEWEST_IMAGES = 2

_IMAGES = set(
    "风雨雪霜露云雾烟霞月星虹雷冰阳山峰岭岩石谷江河湖海溪泉潭池波浪潮沙岸洲岛田野林春夏秋冬夜晨暮昏夕晓"
    "花草树叶枝柳松竹梅兰菊荷莲桃李杏梨枫桐桂苔芦藤麦稻桑鸟雁燕莺鹤鸥鹭鸦鹊鹃蝉蝶萤蛙鱼马猿牛羊鸡犬"
    "舟船帆桥楼亭阁寺塔城村院窗帘篱灯烛酒茶琴笛箫钟剑镜枕泪梦乡"
)
_ABSTRACT = re.compile(
    "因为|所以|因此|如果|然而|虽然|必须|应该|应当|认为|问题|意义|本质|道理|逻辑|理论|观点|概念|原则|价值|"
    "真理|哲学|思想|意识|精神|存在|社会|制度|经济|政治|历史|发展|关系|条件|因素|过程|结果|目的|方法|方式|"
    "效率|责任|道德|自由|必然|主义|一切|所谓|取决|规律|现象|事物|矛盾"
)


def advise(typed: str, parts: list[str], vocabulary: Vocabulary) -> Iterator[Advice]:
    text, best = han_only("".join(parts)), "About 60 characters is best."
    if len(parts) > 1:
        yield Advice(
            kind="split", message=f"The text is long, so it became {len(parts)} quatrains."
        )
    elif len(text) < SHORT:
        yield Advice(kind="short", message=f"The text is short, so much is invented. {best}")
    elif len(text) > LONG:
        yield Advice(kind="long", message=f"The text is long, so much is left out. {best}")
    images, abstract = _IMAGES.intersection(text), _ABSTRACT.findall(text)
    if len(images) < FEWEST_IMAGES:
        message = "The text has few classical images, such as 月, 雨, 柳 or 雁."
        yield Advice(kind="few_images", message=message)
    if len(abstract) > max(1, len(images)):
        words = list(dict.fromkeys(abstract))
        message = f"The text argues ({'、'.join(words)}). Describing a scene makes a better poem."
        yield Advice(kind="abstract", message=message, words=words)
    if unused := unreadable(typed) + list(vocabulary.unknown(text)):
        message = f"These could not be used: {' '.join(unused)}"
        yield Advice(kind="unused_characters", message=message, words=unused)
