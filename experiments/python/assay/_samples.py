"""Turns samples in memory into the files that the engine reads."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay._errors import InputError
from assay._model import NodeArg, Signature

Array = NDArray[Any]
Columns = dict[str, Array]

LABELS = "labels"
# A data set may not fit in memory twice, so it is written out in files of about this size.
FILE_BYTES = 128 << 20


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def as_array(value: Any) -> Array:
    """From NumPy, PyTorch, JAX and their like, none of which is imported here."""
    if hasattr(value, "detach") and hasattr(value, "cpu"):
        value = value.detach().cpu()
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


def as_numbers(value: Any, name: str) -> Array:
    try:
        array = as_array(value)
    except ValueError as error:
        raise InputError(f'"{name}" is no array: {error}') from None
    if array.dtype.kind not in "biuf":
        raise InputError(f'"{name}" must be an array of numbers, and is {type(value).__name__}')
    return array


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    # numpy.savez takes names as keywords, and so cannot store one called "file".
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(name + ".npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def is_text(samples: object) -> bool:
    if not isinstance(samples, list | tuple):
        return False
    return len(samples) > 0 and all(isinstance(one, str) for one in samples)


def write_text(path: Path, texts: Iterable[str]) -> None:
    """One to a line, as the engine reads them, so a text's own line breaks become spaces."""
    lines = (re.sub(r"\r\n?|\n", " ", text) + "\n" for text in texts)
    path.write_text("".join(lines), encoding="utf-8", errors="surrogatepass")


def named_fields(item: Any, model: Signature) -> dict[str, Any]:
    """From an array, a dict, or a tuple of the inputs or of such a dict, with any labels last."""
    names = [port.name for port in model.inputs]
    if isinstance(item, Mapping):
        return dict(item)
    parts = list(item) if isinstance(item, tuple | list) and item else [None]
    if isinstance(parts[0], Mapping):
        fields, rest = dict(parts[0]), parts[1:]
    else:
        if not is_array(parts[0]):
            parts = [item]
        fields, rest = dict(zip(names, parts, strict=False)), parts[len(names) :]
    if len(rest) > 1:
        raise InputError(f"it has {len(parts)} parts, and the model takes {names} and any labels")
    return fields | {LABELS: rest[0]} if rest else fields


def is_batch(array: Array, port: NodeArg) -> bool:
    """Whether its first axis counts samples. If not, it is one sample."""
    if not port.has_rank or array.ndim != len(port.shape):
        return port.has_rank and array.ndim > len(port.shape)
    return array.ndim > 0 and (port.shape[0] == 1 or not isinstance(port.shape[0], int))


def split_labels(labels: Any, count: int) -> list[Any]:
    """One for each sample of a batch."""
    if isinstance(labels, Mapping):
        columns = {name: split_labels(column, count) for name, column in labels.items()}
        return [{name: rows[index] for name, rows in columns.items()} for index in range(count)]
    rows = as_array(labels) if is_array(labels) else labels
    if isinstance(rows, list | tuple | np.ndarray) and getattr(rows, "ndim", 1) > 0:
        if len(rows) == count:
            return list(rows)
    if count == 1:
        return [rows]
    raise InputError(f'"{LABELS}" must have one label for each of its {count} samples')


class SampleWriter:
    """Writes samples to a folder, joining neighbours of the same shape in one file.

    With `keeps_labels`, labels may be any objects: they stay in `labels`, and the files have their
    places in that list.
    """

    def __init__(self, folder: Path, model: Signature, keeps_labels: bool) -> None:
        self.folder = folder
        self.model = model
        self.keeps_labels = keeps_labels
        self.labels: list[Any] = []
        self.files: dict[Path, range] = {}
        self._written = 0
        self._waiting: list[Columns] = []
        self._waiting_bytes = 0

    def write(self, samples: Any) -> None:
        self.folder.mkdir()
        for where, item, is_whole in self._items(samples):
            try:
                self._add(self._columns(named_fields(item, self.model), is_whole))
            except InputError as error:
                raise InputError(f"{where}: {error}") from None
        self._flush()
        if not self.files:
            raise InputError("samples is empty. If it is a generator, it may have been used up")

    def _items(self, samples: Any) -> Iterator[tuple[str, Any, bool]]:
        is_pair = isinstance(samples, tuple) and 0 < len(samples) <= len(self.model.inputs) + 1
        if isinstance(samples, Mapping) and self._has_only_lists(samples):
            # Row by row, since a list's arrays may differ in shape.
            columns = {name: rows for name, rows in samples.items() if self._is_read(name)}
            if len({len(rows) for rows in columns.values()}) > 1:
                raise InputError(f"samples: {list(columns)} differ in length")
            samples = (
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            )
        elif is_pair or is_array(samples) or isinstance(samples, Mapping):
            yield "samples", samples, True
            return
        if not isinstance(samples, Iterable) and not hasattr(samples, "__getitem__"):
            kind = type(samples).__name__
            raise TypeError(f"samples must be a path, an array, a dict or an iterable, not {kind}")
        for index, item in enumerate(samples):
            yield f"samples, item {index}", item, False

    def _is_read(self, name: str) -> bool:
        return name in self.model.takes or name == LABELS

    def _has_only_lists(self, samples: Mapping[str, Any]) -> bool:
        return all(isinstance(samples.get(port.name), list) for port in self._needed(samples))

    def _needed(self, fields: Mapping[str, Any]) -> list[NodeArg]:
        """The engine makes a decoder's other inputs from its tokens, or says why it cannot."""
        given = [port for port in self.model.inputs if port.name in fields]
        has_cache = any(port.name.startswith("present") for port in self.model.outputs)
        return given if given and has_cache else self.model.inputs

    def _columns(self, fields: dict[str, Any], is_whole: bool) -> Columns:
        """Arrays whose first axis counts samples, as it always does in the whole set."""
        for port in self._needed(fields):
            if port.name not in fields:
                raise InputError(f'the model takes "{port.name}", and there is only {list(fields)}')
        columns: Columns = {}
        is_one = True
        for name, port in self.model.takes.items():
            if name in fields:
                array = as_numbers(fields[name], name)
                has_count = array.ndim > 0 and (is_whole or is_batch(array, port))
                is_one = is_one and not has_count
                # A copy, since a loader may fill the same buffer again.
                columns[name] = array if is_whole and has_count else array.copy()
                columns[name] = columns[name] if has_count else columns[name][None]
        counts = {name: len(column) for name, column in columns.items()}
        if len(set(counts.values())) != 1:
            raise InputError(f"the inputs must have one count of samples, and have {counts}")
        count = max(counts.values())
        if LABELS in fields and LABELS not in columns:
            labels = fields[LABELS]
            rows = [labels] if is_one else split_labels(labels, count)
            if (column := self._label_column(rows)) is not None:
                columns[LABELS] = column
        # The engine says in its notes that these are not used.
        return columns | {str(name): np.zeros(0) for name in fields if not self._is_read(name)}

    def _label_column(self, rows: list[Any]) -> Array | None:
        if self.keeps_labels:
            self.labels += [as_array(row).copy()[()] if is_array(row) else row for row in rows]
            return np.arange(len(self.labels) - len(rows), len(self.labels))
        try:
            return as_numbers([as_array(row) for row in rows], LABELS)
        except ValueError:
            # Boxes or transcripts mean nothing to Assay's own metrics, which do without.
            return None

    def _add(self, columns: Columns) -> None:
        def form(some: Columns) -> dict[str, Any]:
            return {name: (array.shape[1:], array.dtype) for name, array in some.items()}

        if self._waiting_bytes > FILE_BYTES or (
            self._waiting and form(self._waiting[0]) != form(columns)
        ):
            self._flush()
        if len(next(iter(columns.values()))) > 0:
            self._waiting.append(columns)
            self._waiting_bytes += sum(array.nbytes for array in columns.values())

    def _flush(self) -> None:
        if not self._waiting:
            return
        joined = self._waiting[0]
        if len(self._waiting) > 1:
            joined = {name: np.concatenate([one[name] for one in self._waiting]) for name in joined}
        path = self.folder / f"{self._written:012}.npz"
        write_arrays(path, joined)
        self.files[path] = range(self._written, self._written + len(next(iter(joined.values()))))
        self._written = self.files[path].stop
        self._waiting, self._waiting_bytes = [], 0
