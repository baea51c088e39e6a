"""What a sweep is asked, and all that is refused before anything starts."""

import pytest
import yaml
from ray.autoscaler._private.util import validate_config

import toy
from shiyun.workflows.plan import plan
from shiyun.workflows.question import Question


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("space: {}", "at least one key"),
        ("space: {taux: [0.1]}", "Did you mean 'tau'?"),
        ("space: {tau: [0.1, 7]}", "tau: Input should be less"),
        ("space: {tau: [0.1, 0.1]}", "all different"),
        ("space: {tau: 0.1}", "space.tau: give a list"),
        ("space: {tau: {low: 0, high: 1}}", "how many `trials`"),
        ("space: {tau: {low: 0, high: 1, log: true}}\ntrials: 3", "above 0 on a log scale"),
        ("space: {tau: [0.1]}\nmetric: test/bleu\ngoal: max", "Select on a valid/ one"),
        ("space: {tau: [0.1]}\nmetric: valid/loss", "needs a goal"),
        ("space: {name: [a, b]}", "cannot be searched"),
        ("space: {alpha1: ['1,-1']}", "a schedule of them such as"),
        ("space: {tau: [0.1]}\nbase: {seeds: 0}", "seeds: Input should be greater"),
        ("space: {seed: [1]}\nbase: {seeds: 2}", "seeds cannot also be set"),
        ("space: {tau: [0.1]}\ntrials: 100000", "The most is 10,000"),
        ("space: {tau: [0.1]}\nspaec: {}", "spaec: Extra inputs"),
    ],
)
def test_a_bad_sweep_file_is_one_message(cli, tmp_path, question, message):
    (tmp_path / "sweep.yaml").write_text(f"task: quatrain\n{question}")
    error = cli("sweep", tmp_path / "sweep.yaml").error
    assert message in error and "\n" not in error


def test_data_may_be_searched_if_the_same_poems_are_held_out(cli, tmp_path):
    settings = toy.TINY | toy.files_in(tmp_path)
    fewer = tmp_path / "fewer.txt"
    fewer.write_text("\n".join(toy.poems(50)), encoding="utf-8")
    question = Question(task="quatrain", space={"data.poems": [settings.pop("data.poems"), fewer]})
    made = plan(question, settings)
    sizes = [len(made.corpus(made.config(arm.settings)).poems) for arm in made.arms.values()]
    assert sizes == [400, 50]
    del settings["data.valid"]
    with pytest.raises(Exception, match="hold out different poems"):
        plan(question, settings)


def test_cluster_yaml_is_valid_scales_from_zero_and_has_no_public_address():
    config = yaml.safe_load((toy.ROOT / "cluster.yaml").read_text())
    validate_config({"cluster_synced_files": [], **config})
    head, gpu = (config["available_node_types"][name] for name in ("head", "gpu"))
    assert "GPU" not in head["resources"] and gpu["resources"]["GPU"] and gpu["min_workers"] == 0
    for node in (head, gpu):
        (interface,) = node["node_config"]["NetworkInterfaces"]
        assert interface["Groups"] and not interface["AssociatePublicIpAddress"]
