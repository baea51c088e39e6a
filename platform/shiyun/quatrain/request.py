"""What a writer asks for and gets back. The CLI, Python and HTTP all use these."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from shiyun.core.config import Body
from shiyun.text.characters import has_chinese
from shiyun.text.forms import Form
from shiyun.text.rhyme_books import BookName

MAX_TEXT, MAX_CANDIDATES = 5000, 10

AdviceKind = Literal["short", "long", "split", "few_images", "abstract", "unused_characters"]
Short = Annotated[str, Field(max_length=256)]


class Options(Body):
    form: Form = Field("qijue", description="Seven characters a line (qijue), or five (wujue).")
    seed: int | None = Field(None, ge=0, description="Each seed gives a poem of its own.")
    candidates: int = Field(1, ge=1, le=MAX_CANDIDATES, description="How many different poems.")
    metre: bool = Field(True, description="Keep to rhyme and the tone patterns.")
    diction: bool = Field(True, description="Avoid modern particles, odd pairs and repeats.")
    rhyme_book: BookName = Field("pingshui", description="Classical, or modern Mandarin rhyme.")
    rhyme: Short | None = Field(
        None, description="A rhyme group, such as 十一尤, or a character in it."
    )
    keep: dict[int, Short] = Field(
        {}, max_length=256, description="Lines to keep by number, with _ for a character to write."
    )
    acrostic: Short | None = Field(None, description="The first character of each line.")
    explain: bool = Field(False, description="Say where each line came from.")


class Request(Options):
    text: str = Field(
        max_length=MAX_TEXT, examples=["秋天的傍晚，我独自站在江边，想起了远方的家。"]
    )

    @field_validator("text")
    @classmethod
    def _is_chinese(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("is empty. Give a paragraph of Chinese.")
        if not has_chinese(text):
            raise ValueError("has no Chinese characters. Give a paragraph of Chinese.")
        return text


class Candidate(BaseModel):
    poem: str
    score: float = Field(description="What candidates are ranked by. Higher is better.")
    rhymes: list[str | None] = Field(description="The rhyme group of each quatrain.")
    tones: list[str] = Field(description="For each line: 平, 仄, or 中 where it can be either.")
    rhyming_lines: list[int] = Field(description="The lines that end on the rhyme, from 1.")
    recalled_lines: list[str] = Field(description="Lines that are also in the training verse.")
    faults: list[str] = Field(description="Departures from the metre, if metre was asked for.")


class LineSource(BaseModel):
    line: str
    words: list[str]


class Explanation(BaseModel):
    lines: list[LineSource]
    left_out: list[str]
    read_back: str = Field(description="The poem in vernacular again, by the reverse model.")


class Advice(BaseModel):
    kind: AdviceKind
    message: str
    words: list[str] = Field(default=[], description="The parts of the text that it is about.")


class Written(Candidate):
    """The best candidate, and all that goes with it. A long text gives a quatrain a line."""

    text: str
    form: Form
    model: str
    candidates: list[Candidate]
    advice: list[Advice]
    explanation: Explanation | None

    def __str__(self) -> str:
        return self.poem
