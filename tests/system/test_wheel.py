import os
import shutil
import subprocess
import sys

from toy import ROOT


def test_the_wheel_has_all_its_data_and_init_writes_the_repositorys_own_files(tmp_path):
    source, site, mine = tmp_path / "source", tmp_path / "site", tmp_path / "我的 诗"
    hidden = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, symlinks=True, ignore=hidden)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--quiet"]
    subprocess.run([*install, "--target", site, source], check=True, capture_output=True)

    def files(folder):
        return {
            str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*.*") if f.is_file()
        }

    assert files(source / "platform/shiyun").items() <= files(site / "shiyun").items()
    (mine / "serve").mkdir(parents=True)
    (mine / "serve/config.yaml").write_text("my own")
    shutil.rmtree(source / "platform")
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run(
        [sys.executable, site / "bin/shiyun", "init"], cwd=mine, env=environment, check=True
    )
    assert files(mine / "experiments") == files(source / "experiments")
    assert os.access(mine / "experiments/ablation.py", os.X_OK)
    assert (mine / "cluster.yaml").read_bytes() == (ROOT / "cluster.yaml").read_bytes()
    assert (mine / "serve/config.yaml").read_text() == "my own"
