"""The four designs, and what a rater is shown and may answer in each."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from shiyun.core.config import Body
from shiyun.core.errors import UserError

DesignName = Literal["pairwise", "quatrain", "style", "turing"]
Choice = Literal["a", "b", "tie"]

HUMAN = "human"


class Words(BaseModel):
    zh: str
    en: str


class Aspect(BaseModel):
    name: str
    title: Words
    question: Words
    scale: list[Words]  # from 1 to 5


class Design(BaseModel):
    name: DesignName
    guidelines: Words
    shows_prompt: bool
    choices: list[Choice] = []  # a design with choices shows two poems at a time
    aspects: list[Aspect] = []


class Answer(Body):
    choice: Choice | None = None
    knew: bool = False
    ratings: dict[str, Annotated[int, Field(ge=1, le=5, strict=True)]] = Field({})
    comment: str = Field("", max_length=2000)

    def check(self, design: Design, whole: bool = True) -> None:
        """Ratings gathered elsewhere need not be `whole`."""
        if (self.choice or design.choices) and self.choice not in design.choices:
            raise UserError(f"choice: must be {' or '.join(design.choices) or 'left out'}.")
        wanted = [aspect.name for aspect in design.aspects]
        if not self.ratings.keys() <= set(wanted) or (whole and len(self.ratings) < len(wanted)):
            raise UserError(f"ratings: must be of {', '.join(wanted) or 'nothing'}.")


class Entry(NamedTuple):
    """A poem under study."""

    system: str
    poem: str
    prompt: str = ""
    theme: str = ""
    form: str = ""  # of the literature that the prompt is from


class Vote(NamedTuple):
    rater: str
    group: str
    a: Entry
    b: Entry | None
    answer: Answer


def _words(both: str) -> Words:
    zh, en = both.split("|")
    return Words(zh=zh, en=en)


def _aspect(name: str, title: str, question: str, scale: str) -> Aspect:
    points = list(map(_words, scale.split(";")))
    return Aspect(name=name, title=_words(title), question=_words(question), scale=points)


_QUALITY = "差|Poor;较差|Below Average;一般|Average;好|Good;优秀|Excellent"
_SIMILARITY = "很低|Very Low;较低|Below Average;一般|Average;高|High;很高|Very High"
_BELIEF = (
    "肯定不是|Definitely Not;大概不是|Probably Not;大概是|Probably;"
    "很可能是|Very Probably;肯定是|Definitely"
)
_ON_ITS_OWN = _words("请逐项评分。每首诗单独看。|Rate each aspect. Judge each poem on its own.")

# The papers' criteria: the style paper's section 4.2 and Table 3, the quatrain paper's 4.2 and 4.6.
_DESIGNS = [
    Design(
        name="pairwise",
        guidelines=_words(
            "请选出你更喜欢的一首。请考虑：是否切题，内容是否连贯，是否有新意，以及形式、用词、句法、"
            "修辞、成语和文化典故的运用。|"
            "Choose the poem that you prefer. Consider how well it keeps "
            "to the theme, its coherence and its originality, and how it uses form, vocabulary, "
            "syntax, figurative language, idioms and cultural references."
        ),
        shows_prompt=True,
        choices=["a", "tie", "b"],
    ),
    Design(
        name="quatrain",
        guidelines=_ON_ITS_OWN,
        shows_prompt=True,
        aspects=[
            _aspect(
                "fluency",
                "流畅|Fluency",
                "语法和节奏是否妥帖？|Are grammar and rhythm sound?",
                _QUALITY,
            ),
            _aspect(
                "coherence",
                "连贯|Coherence",
                "全诗是否连贯、有意义？|Does it make sense as a whole?",
                _QUALITY,
            ),
            _aspect(
                "meaning",
                "达意|Meaning kept",
                "是否保留了原文的意思？|Does it keep the text's meaning?",
                _QUALITY,
            ),
            _aspect(
                "poeticness",
                "诗意|Poeticness",
                "是否有诗味、有意境？|Is it a poem, with good images?",
                _QUALITY,
            ),
        ],
    ),
    Design(
        name="style",
        guidelines=_ON_ITS_OWN,
        shows_prompt=False,
        aspects=[
            _aspect(
                "grammar",
                "语法|Grammar",
                "是否通顺、合乎语法？|Is it fluent and grammatical?",
                _QUALITY,
            ),
            _aspect(
                "logicality",
                "逻辑|Logicality",
                "思路是否清楚、前后一致？|Is it clear, coherent and consistent?",
                _QUALITY,
            ),
            _aspect(
                "rhetoric",
                "修辞|Rhetoric",
                "语言是否丰富，修辞是否得当？|Is its language rich and its rhetoric apt?",
                _QUALITY,
            ),
            _aspect(
                "creativity",
                "创意|Creativity",
                "表达和意象是否新颖、不落俗套？|Are its words and images fresh?",
                _QUALITY,
            ),
            _aspect(
                "depth",
                "深度|Depth",
                "是否给人启发、引人深思？|Does it inspire, and provoke thought?",
                _QUALITY,
            ),
            _aspect(
                "style",
                "风格|Style",
                "与所研究的风格有多相似？|How like the style under study is it?",
                _SIMILARITY,
            ),
            _aspect(
                "human_likeness",
                "像人所写|Human-likeness",
                "这是人写的吗？|Did a person write it?",
                _BELIEF,
            ),
        ],
    ),
    Design(
        name="turing",
        guidelines=_words(
            "一首出自诗人，一首出自机器。哪一首是人写的？|"
            "One is by a poet and one by a machine. Which did a person write?"
        ),
        shows_prompt=False,
        choices=["a", "b"],
    ),
]
DESIGNS: dict[str, Design] = {design.name: design for design in _DESIGNS}
