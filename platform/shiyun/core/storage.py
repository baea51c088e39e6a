"""Storage that every node reaches: a folder, or a URI such as s3://bucket/prefix."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from pyarrow import ArrowInvalid, fs

from shiyun.core.errors import UserError
from shiyun.core.files import home

# An object store cannot rename a folder, so an empty file beside it says that it is whole.
_WHOLE = ".whole"


@dataclass(frozen=True)
class Place:
    """Where a folder is kept, or will be. It is there either whole or not at all."""

    system: fs.FileSystem
    path: str

    @classmethod
    def at(cls, location: str | Path) -> Place:
        if "://" not in str(location):
            return cls(fs.LocalFileSystem(), str(Path(location).expanduser().absolute()))
        if urlsplit(str(location)).password:
            raise UserError(
                "SHIYUN_STORAGE must hold no secret, which would end up in logs. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY on each node."
            )
        try:
            return cls(*fs.FileSystem.from_uri(location))
        except ArrowInvalid as error:
            raise UserError(f"SHIYUN_STORAGE: {error}") from None

    def __truediv__(self, name: str) -> Place:
        return Place(self.system, f"{self.path.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def exists(self) -> bool:
        found = self.system.get_file_info([self.path, self.path + _WHOLE])
        return all(each.type != fs.FileType.NotFound for each in found)

    def children(self) -> list[Place]:
        listed = self.system.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        markers = sorted(each.base_name for each in listed if each.base_name.endswith(_WHOLE))
        return [self / marker.removesuffix(_WHOLE) for marker in markers]

    def put(self, folder: Path) -> None:
        self.remove()
        try:
            self.system.create_dir(self.path)
            _copy(Place.at(folder), self)
            self.system.open_output_stream(self.path + _WHOLE).close()
        except OSError:
            self.remove()  # on a full disk, half a copy would keep it full
            raise

    def put_probe(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "probe").touch()
            self.put(Path(folder))

    def fetch(self, scratch: Path) -> Path:
        """A folder to read it from: itself, or a copy under `scratch`."""
        if isinstance(self.system, fs.LocalFileSystem):
            return Path(self.path)
        copy = Place.at(scratch) / self.path
        if not copy.exists():
            copy.system.create_dir(copy.path)
            _copy(self, copy)
            Path(copy.path + _WHOLE).touch()
        return Path(copy.path)

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self.system.delete_file(self.path + _WHOLE)
        with suppress(FileNotFoundError):
            self.system.delete_dir(self.path)


def chosen_storage() -> str | None:
    return os.environ.get("SHIYUN_STORAGE") or None


def storage() -> Place:
    return Place.at(chosen_storage() or home())


def _copy(source: Place, target: Place) -> None:
    # With threads, Arrow can deadlock on S3.
    fs.copy_files(source.path, target.path, source.system, target.system, use_threads=False)
