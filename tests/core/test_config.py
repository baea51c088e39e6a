import pytest

from shiyun.core.config import parse_settings
from shiyun.core.errors import UserError
from shiyun.quatrain.config import QuatrainConfig
from toy import ROOT


def resolve(*arguments):
    return QuatrainConfig.resolve(parse_settings(arguments))


def test_overrides_beat_the_file_which_beats_the_profile(tmp_path):
    file = tmp_path / "run.yaml"
    file.write_text("profile: full\nseed: 3\ntrain: {steps: 50, batch: 99}\n")
    config = resolve("train.steps=7", str(file), "tau=1e-1")
    assert (config.model.width, config.seed, config.train.batch) == (768, 3, 99)
    assert (config.train.steps, config.tau) == (7, 0.1)


def test_the_paper_recipe_has_none_of_the_additions():
    config = resolve("recipe=paper", "profile=desk")
    assert not (config.model.copy_head or config.model.pair_prior or config.train.warm_steps)
    assert (config.train.optimizer, config.train.embeddings) == ("adam", "random")
    assert not config.data.regulated


def test_paths_are_fixed_where_the_user_stands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert resolve("data.poems=诗 歌/a=b.txt").data.poems == tmp_path / "诗 歌/a=b.txt"


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("pading=none", "Did you mean 'padding'"),
        ("steps=5", "Did you mean 'train.steps'"),
        ("train=5", "Did you mean 'train.steps'"),
        ("padding=2-2-2", "padding: Input should be 'none', '2-2-3'"),
        ("tau=nan", "tau: "),
        ("profile=fast", "profile: "),
        ("name=../x", "name: "),
        ("model.shared_layers=9", "shared_layers cannot exceed"),
        ("steps", "neither key=value"),
        ("missing.yaml", "no file missing.yaml"),
    ],
)
def test_a_mistake_is_named(argument, message):
    with pytest.raises(UserError, match=message):
        resolve(argument)


@pytest.mark.parametrize("profile", ["quick", "desk", "full"])
def test_settings_rebuild_the_config(profile):
    config = resolve(f"profile={profile}")
    assert QuatrainConfig.resolve(config.settings()) == config


def test_every_key_is_documented():
    manual = (ROOT / "docs/configuration.md").read_text("utf-8")
    assert [key for key in resolve().settings() if f"`{key}`" not in manual] == []


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 30}]\n" for n in range(7))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 9 + "]" * 9, "deeper than the 8 levels"),
        ("a: " + "[" * 600 + "]" * 600, "deeper than the 8 levels"),
        ("a: &a {b: *a}", "deeper than the 8 levels"),
        (BOMB, "over the 20,000 values"),
        ("#" * 100_001, "over the 100,000 bytes"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
    ids=range(6),
)
def test_a_config_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "run.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        parse_settings([str(tmp_path / "run.yaml")])
