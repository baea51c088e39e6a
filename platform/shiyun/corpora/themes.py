"""The style paper's seven themes. A user's corpus may have others."""

THEMES = {
    "lyric": "抒情",
    "love": "爱情",
    "narrative": "叙事",
    "philosophical": "哲理",
    "pastoral": "田园",
    "satirical": "讽刺",
    "mourning": "哀悼",
}
_BY_NAME = {name: theme for theme, name in THEMES.items()} | {"悼亡": "mourning"}


def theme_named(name: str) -> str:
    """One name for a theme, whether it came as Love, love poetry, 爱情 or 爱情诗."""
    name = name.strip().lower().removesuffix(" poetry")
    return _BY_NAME.get(name.removesuffix("诗"), name)
