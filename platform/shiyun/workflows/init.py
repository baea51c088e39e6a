"""Writing the experiment scripts, the Serve config and cluster.yaml into a user's folder."""

from pathlib import Path

from shiyun.core.files import atomically

# In the repository, these are links to the files at its root.
_STARTER = Path(__file__).parents[1] / "starter"
_FILES = ("experiments/*.py", "serve/*.py", "serve/*.yaml", "cluster.yaml")


def init(folder: Path) -> dict[str, list[str]]:
    """A file that is there already is left as it is."""
    done: dict[str, list[str]] = {"written": [], "kept": []}
    for source in (file for pattern in _FILES for file in sorted(_STARTER.glob(pattern))):
        name, content = source.relative_to(_STARTER), source.read_bytes()
        if (folder / name).exists():
            done["kept"].append(str(name))
            continue
        with atomically(folder / name) as draft:
            draft.write_bytes(content)
            if content.startswith(b"#!"):
                draft.chmod(0o755)  # `ray job submit` runs it as it is
        done["written"].append(str(name))
    return done
