"""A folder of plain arrays, for nested data of which some parts are spread over the cluster.

Each file is a NumPy archive without pickles. Its entry "tree" is JSON, in which a dict of one key
stands for an array, a tuple, a dict or a stage. The result of each task of a stage is a file of its
own, which a worker writes and reads. `_INDEX` has the rest, and is written last.
"""

import contextlib
import io
import json
import os
import uuid
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from fsspec.core import url_to_fs

from lapgraph.dask._stages import Stage

FORMAT = 1
_INDEX = "model.npz"


def save(state: Any, folder: Any) -> None:
    """The folder must be new or empty. If this fails, what it wrote is removed."""
    place, stages = _Folder.of(folder, uuid.uuid4().hex), list[Stage]()
    index, files = place.archive(state, stages), place.files
    is_new = not files.exists(place.path)
    if not is_new and (not files.isdir(place.path) or files.ls(place.path)):
        raise FileExistsError(
            f"folder={os.fspath(folder)!r} exists, and is not an empty folder. Give a new name, or "
            "remove it first."
        )
    files.makedirs(place.path, exist_ok=True)
    try:
        parts = (stage.map(_write_part, place, number) for number, stage in enumerate(stages))
        names = Stage.joined(*parts).compute()
        if not all(files.exists(place.file(name)) for name in names):
            raise FileNotFoundError(
                f"The workers wrote to another {os.fspath(folder)!r} than the client sees. Give a "
                "folder that they share."
            )
        files.pipe_file(place.file(_INDEX), index)
    except BaseException:
        names = [_part(n, i) for n, stage in enumerate(stages) for i in range(len(stage))]
        for name in [*names, _INDEX]:
            with contextlib.suppress(OSError):
                files.rm_file(place.file(name))
        raise


def load(folder: Any) -> Any:
    """The state that was saved, with lazy stages."""
    return _Folder.of(folder, None).read(_INDEX)


@contextlib.contextmanager
def as_damage(what: str) -> Iterator[None]:
    """Reports data that are not as they were written."""
    try:
        yield
    except _UnreadableError:
        raise
    except (
        zipfile.BadZipFile,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise _UnreadableError(f"{what} is damaged, or is no saved model: {error}") from error


class _UnreadableError(ValueError):
    """Its message names the cause already."""


@dataclass(frozen=True)
class _Folder:
    files: Any  # An fsspec file system.
    path: str
    #: Random, and the same in all the files of one model.
    mark: str | None

    @classmethod
    def of(cls, folder: Any, mark: str | None) -> Self:
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(f"folder must be a path, not {folder!r}.")
        files, path = url_to_fs(os.fspath(folder))
        return cls(files, path, mark)

    def file(self, name: str) -> str:
        return f"{self.path}/{name}"

    def archive(self, state: Any, stages: list[Stage]) -> bytes:
        arrays, content = dict[str, Any](), io.BytesIO()
        tree = {"format": FORMAT, "mark": self.mark, "state": _encoded(state, arrays, stages)}
        text = np.frombuffer(json.dumps(tree).encode(), np.uint8)
        np.savez(content, tree=text, **arrays)
        return content.getvalue()

    def read(self, name: str) -> Any:
        path = self.file(name)
        if not self.files.isfile(path):
            raise FileNotFoundError(f"{self.path} holds no whole saved model: it lacks {name}.")
        content = io.BytesIO(self.files.cat_file(path))
        with as_damage(path), np.lib.npyio.NpzFile(content, allow_pickle=False) as arrays:
            tree = json.loads(arrays["tree"].tobytes())
            if tree["format"] > FORMAT:
                raise _UnreadableError(
                    f"{path} has format {tree['format']}, and this lapgraph reads up to {FORMAT}. "
                    "Upgrade lapgraph."
                )
            if self.mark not in (None, tree["mark"]):
                raise _UnreadableError(f"{path} belongs to another saved model.")
            return _decoded(tree["state"], arrays, _Folder(self.files, self.path, tree["mark"]))


def _part(number: int, index: int) -> str:
    return f"part-{number}-{index}.npz"


def _write_part(state: Any, index: int, folder: _Folder, number: int) -> str:
    folder.files.pipe_file(folder.file(_part(number, index)), folder.archive(state, []))
    return _part(number, index)


def _read_part(folder: _Folder, name: str) -> Any:
    return folder.read(name)


def _encoded(value: Any, arrays: dict[str, Any], stages: list[Stage]) -> Any:
    if isinstance(value, Stage):
        stages.append(value)
        return {"stage": [len(stages) - 1, len(value)]}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[name := f"array-{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, dict):
        return {"dict": [_encoded(list(pair), arrays, stages) for pair in value.items()]}
    if isinstance(value, list | tuple):
        items = [_encoded(each, arrays, stages) for each in value]
        return items if isinstance(value, list) else {"tuple": items}
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float | None):
        raise TypeError(f"{value!r} cannot be saved as plain data.")
    return value


def _decoded(tree: Any, arrays: Any, folder: _Folder) -> Any:
    if isinstance(tree, list):
        return [_decoded(each, arrays, folder) for each in tree]
    if not isinstance(tree, dict):
        return tree
    ((kind, content),) = tree.items()
    if kind == "array":
        return arrays[content]
    if kind == "stage":
        number, count = content
        return Stage.of_calls(_read_part, ((folder, _part(number, i)) for i in range(count)), [])
    return {"dict": dict, "tuple": tuple}[kind](_decoded(content, arrays, folder))
