"""Turns Python's values into the words that a study's options take.

Studies read files, so what is in memory is written to a temporary folder, and is shown under a
name such as <samples>.
"""

import functools
import json
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from assay import _native
from assay._model import FilePath as FilePath
from assay._model import Model, Signature, bytes_of, encoded_path
from assay._samples import SampleWriter, as_numbers, is_array, is_text, write_arrays, write_text


@runtime_checkable
class Savable(Protocol):
    """A result."""

    def save(self, path: FilePath) -> None: ...
    def to_dict(self) -> dict[str, Any]: ...


Input = Model | Savable | Iterable[Any]
Option = dict[str, Any]
PATH_TYPES = ("input", "output", "updated", "folder")


@functools.cache
def options_of(study: str) -> dict[str, Option]:
    studies = json.loads(_native.describe_studies())
    return {o["name"]: o for one in studies if one["name"] == study for o in one["options"]}


def is_stand_in(path: str) -> bool:
    return path.startswith("<") and not os.path.exists(path)


def is_list(value: object) -> bool:
    is_text = isinstance(value, str | bytes | os.PathLike)
    return isinstance(value, Iterable) and not is_text and getattr(value, "ndim", 1) > 0


def word_of(value: Any, separator: str) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if is_list(value):
        return separator.join(word_of(item, separator) for item in value)
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def remove_folder(folder: Path, owner: int) -> None:
    # A forked child, as a DataLoader makes, must leave its parent's files alone.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Arguments:
    """The words for one call. Its temporary files last as long as it does."""

    def __init__(self, study: str, keeps_labels: bool = False) -> None:
        self.options = options_of(study)
        self.words: dict[str, list[bytes]] = {}
        self.inputs: dict[str, list[bytes]] = {}  # Absolute, since the working folder may change.
        self.labels: list[Any] | None = None
        self.shown: dict[bytes, str] = {}
        self._keeps_labels = keeps_labels

    @functools.cached_property
    def _folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="assay-")).absolute()
        weakref.finalize(self, remove_folder, folder, os.getpid())
        return folder

    def stand_ins(self) -> _native.StandIns:
        start = os.path.commonprefix(list(self.shown)) or b""
        return _native.StandIns(start, self.shown)

    def add(self, name: str, value: Any) -> None:
        """A model must come before its samples."""
        if value is None:
            return
        option = self.options[name]
        if option["type"] in PATH_TYPES:
            is_many = option["takes_many"] and is_list(value) and not isinstance(value, Savable)
            paths = [self._path_of(one, option) for one in (value if is_many else [value])]
            self.words[name] = paths
            if option["type"] == "input":
                self.inputs[name] = [os.path.abspath(path) for path in paths]
            return
        # As in --shape image=1x3x224x224, and --image-size 224x224.
        separator = "x" if "x" in option["form"] else ","
        if isinstance(value, Mapping):
            words = [f"{key}={word_of(item, separator)}" for key, item in value.items()]
        elif option["takes_many"] and is_list(value):
            words = [word_of(item, separator) for item in value]
        else:
            words = [word_of(value, separator)]
        self.words[name] = [encoded_path(word) for word in words]

    def _new_path(self, option: Option, suffix: str) -> Path:
        path = self._folder / f"{len(self.shown):08}{suffix}"
        self.shown[bytes(path)] = f"<{option['name']}>"
        return path

    def _path_of(self, value: Any, option: Option) -> bytes:
        if isinstance(value, str | os.PathLike) or option["type"] != "input":
            return encoded_path(value)
        if (content := bytes_of(value)) is not None:
            named = re.search(r"\.\w+", option["form"])
            path = self._new_path(option, named[0] if named else ".onnx")
            path.write_bytes(content)
        elif isinstance(value, Savable):
            path = self._new_path(option, ".json")
            value.save(path)
        elif option["name"] == "samples" and is_text(value):
            path = self._new_path(option, ".txt")
            write_text(path, value)
        elif option["name"] == "samples":
            path = self._write_samples(value, option)
        elif isinstance(value, Mapping):
            path = self._new_path(option, ".npz")
            write_arrays(path, {name: as_numbers(array, name) for name, array in value.items()})
        elif is_array(value):
            path = self._new_path(option, ".npy")
            np.save(path, as_numbers(value, option["name"]))
        else:
            kind = type(value).__name__
            raise TypeError(f"{option['name']} takes {option['form']}, and was given a {kind}")
        return bytes(path)

    def _signature(self) -> Signature:
        models = [
            paths[0] for name, paths in self.words.items() if ".onnx" in self.options[name]["form"]
        ]
        if not models:
            raise TypeError("samples in memory need a model")
        if models[0] in self.shown:
            return Signature(Path(os.fsdecode(models[0])).read_bytes(), False)
        return Signature(models[0], True)

    def _write_samples(self, samples: Any, option: Option) -> Path:
        writer = SampleWriter(self._new_path(option, ""), self._signature(), self._keeps_labels)
        writer.write(samples)
        self.labels = writer.labels
        for path, span in writer.files.items():
            part = f"[{span.start}:{span.stop}]" * (len(writer.files) > 1)
            self.shown[bytes(path)] = f"<{option['name']}>{part}"
        return writer.folder
