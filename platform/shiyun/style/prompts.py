"""What a model is asked, and the one way that it becomes tokens, in training and in serving."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from shiyun.corpora.themes import THEMES
from shiyun.text.characters import normalise_free_verse

_COMMAND = re.compile(
    r"(?:请你?|麻烦|帮我|给我|为我)*(?:[以用](?P<first>[^，。]+?)(?:为主题|为题|的?风格)，?)?"
    r"(?:(?:写|创作|作|来)一?[首篇]|(?:写|创作)(?=关于|[^，。\n]{1,8}。?$))(?P<rest>.*)"
)
_TITLED = re.compile("《(.+)》")
_FRAMING = re.compile(
    r"^.*?风格的?|^(?:关于|有关|描写|以)|(?:为主题|为题)?的?(?:现代|中文|短|小)*$"
)


@dataclass(frozen=True)
class Prompt:
    """An instruction, and any opening lines that the poem must go on from."""

    theme: str = ""
    subject: str = ""
    opening: str = ""
    code: int | None = None  # SPG's style code


def understand(text: str, themes: Collection[str]) -> Prompt:
    """Free text is an instruction, opening lines if it is punctuated, or else a subject."""
    text = normalise_free_verse(text)
    command = _COMMAND.fullmatch(text)
    if command is None:
        is_verse = re.search("[\n，。？！；：…—]", text)
        return Prompt(opening=text) if is_verse else Prompt(subject=text.strip("《》“”"))
    rest = command["rest"].rstrip("。！吧")
    theme = next((each for each in themes if f"{THEMES.get(each, each)}诗" in rest), "")
    if titled := _TITLED.search(text):
        return Prompt(theme, titled[1])
    if command["first"] and "风格" not in text[: command.start("rest")]:
        return Prompt(theme, command["first"].strip("“”"))
    wanted = re.sub(f"(?:{re.escape(THEMES.get(theme, theme))})?诗歌?，?", "", rest, count=1)
    return Prompt(theme, _FRAMING.sub("", _FRAMING.sub("", wanted)).strip("“”"))


def instruction(prompt: Prompt, label: str) -> str:
    style = f"{label}风格的" if label else ""
    theme = THEMES.get(prompt.theme) or (f"以{prompt.theme}为主题的" if prompt.theme else "")
    subject = f"，题为《{prompt.subject}》" if prompt.subject else ""
    code = "" if prompt.code is None else f"{prompt.code}。"
    return f"{code}写一首{style}{theme}诗{subject}。"


def prompt_ids(tokenizer: Any, prompt: Prompt, label: str) -> list[int]:
    asked = instruction(prompt, label)
    for special in tokenizer.added_tokens_encoder:
        asked = asked.replace(special, "")
    if tokenizer.chat_template:
        turn = tokenizer.apply_chat_template(
            [{"role": "user", "content": asked}],
            add_generation_prompt=True,
            enable_thinking=False,
            tokenize=False,
        )
        ids = tokenizer.encode(turn, add_special_tokens=False)
    else:
        ids = tokenizer.encode(asked + "\n")
    return list(ids) + text_ids(tokenizer, prompt.opening)


def text_ids(tokenizer: Any, text: str, ends: bool = False) -> list[int]:
    """Text as text, even if it spells a special token."""
    ids = tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
    return [*ids, tokenizer.eos_token_id] if ends else list(ids)
