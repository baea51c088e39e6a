"""What is asked of a style model and what comes back. The CLI, Python and HTTP all use these."""

from pydantic import BaseModel, Field

from shiyun.core.config import Body

MAX_PROMPT, MAX_POEMS = 400, 1000


class Request(Body):
    prompt: str = Field(
        "",
        max_length=MAX_PROMPT,
        description="A subject, an instruction, or punctuated opening lines.",
        examples=["秋天的森林"],
    )
    theme: str = Field("", max_length=64, description="One of the model's, such as love or 爱情.")
    opening: str = Field("", max_length=MAX_PROMPT, description="Lines to go on from.")
    seed: int | None = Field(None, ge=0, lt=2**53, description="A seed gives its poem again.")
    temperature: float | None = Field(None, ge=0.05, le=2, description="Higher is more daring.")
    code: int | None = Field(None, ge=0, description="A style code, for a model trained by SPG.")


class Composed(BaseModel):
    prompt: str
    poem: str
    model: str
    theme: str
    instruction: str = Field(description="What the model was asked, before any opening lines.")
    seed: int
    code: int | None
    ended: bool = Field(description="False if it was stopped at the length limit.")
    recited: bool = Field(description="Whether it holds 12 characters in a row of a training poem.")

    def __str__(self) -> str:
        return self.poem
