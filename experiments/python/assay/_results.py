"""Results: their fields as attributes, their text, tables and plots, and their files."""

import copy
import json
import os
from typing import Any, ClassVar

from assay import _native
from assay._arguments import Arguments, Input, is_stand_in
from assay._errors import InputError
from assay._jobs import Progress, run_job
from assay._model import FilePath, Model, encoded_path


def wrapped(value: Any, record: "type[Record]", maps: int) -> Any:
    """`maps` is how many dicts lie around the records."""
    if isinstance(value, list):
        return [wrapped(item, record, maps) for item in value]
    if not isinstance(value, dict):
        return value
    if maps > 0:
        return {key: wrapped(item, record, maps - 1) for key, item in value.items()}
    return record(value)


class Record:
    """An object of a result's JSON. Its fields are attributes, and also items: `plan["loss"]`."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields
        # A method keeps its name, and the class has None for each field.
        vars(self).update(
            (name, self[name]) for name in fields if getattr(type(self), name, None) is None
        )

    @staticmethod
    def _nested() -> "dict[str, tuple[type[Record], int]]":
        return {}

    def __getitem__(self, name: str) -> Any:
        nested = self._nested().get(name)
        return wrapped(self._fields[name], *nested) if nested else self._fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._fields == other._fields

    def __repr__(self) -> str:
        return repr(self._fields)

    def to_dict(self) -> dict[str, Any]:
        """Its fields as plain data, as the saved JSON has them."""
        return copy.deepcopy(self._fields)


class Result(Record):
    """What a study found. `print` it for the command's text; a notebook draws it in full."""

    _types: ClassVar[dict[str, type["Result"]]] = {}
    _study: ClassVar[str]

    def __init_subclass__(cls, study: str = "") -> None:
        if study:
            cls._study = study
            Result._types[study] = cls

    def __init__(self, outcome: _native.Outcome, arguments: Arguments | None = None) -> None:
        super().__init__(json.loads(outcome.json()))
        self._outcome = outcome
        self._arguments = arguments or Arguments(self._study)  # It owns any temporary files.
        self._read = [path for paths in self._arguments.inputs.values() for path in paths]
        for file in self._fields.get("provenance", {}).get("inputs", []):
            self._read.append(os.path.abspath(encoded_path(file["path"])))
        self._loaded_from: list[bytes] = []

    @property
    def failure(self) -> str | None:
        """Why the command would exit with status 1 though there is a result, or None."""
        return self._outcome.failure() or None

    def text(self, details: bool = False) -> str:
        """What the command prints. With `details`, every row and table, as with --details."""
        return self._outcome.text(details)

    def save(self, path: FilePath) -> None:
        """Writes FILE.json, and FILE.npz if it has arrays, as the command's --save does."""
        self._outcome.save(encoded_path(path), self._read)

    def report(self, path: FilePath) -> None:
        """Writes a report as .html or .csv, or as .pdf if assay-gui is on the PATH."""
        kept = self._read + self._loaded_from
        run_job(lambda job: self._outcome.report(encoded_path(path), kept, job), False, False)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text().rstrip()

    def _repr_html_(self) -> str:
        return self._outcome.html()


class PlanResult(Result):
    """A result that holds a plan, which can be exported or given to an InferenceSession."""

    def export(
        self,
        path: FilePath,
        *,
        model: Model | None = None,
        samples: Input | None = None,
        progress: Progress = None,
    ) -> None:
        """Writes the quantised model, after checking on some samples that it does as the plan does.

        The file is spelt for the runtime that the plan was made for. `result["export"]` then has
        its size and that check.

        Args:
            path: The ONNX file to write.
            model: The original. Needed only if it has moved, or was in memory and the result has
                since been saved and loaded.
            samples: Likewise.
            progress: As for a study.
        """
        earlier = self._arguments
        arguments = Arguments(self._study)
        arguments.words.update(earlier.inputs)
        arguments.shown.update(earlier.shown)
        recorded = {file["role"]: file["path"] for file in self._fields["provenance"]["inputs"]}
        for name, value in (("model", model), ("samples", samples)):
            if value is None and name in recorded and name not in earlier.inputs:
                value = recorded[name]
                if is_stand_in(value):
                    raise InputError(f"the plan was made from {name} in memory: give {name}=")
            arguments.add(name, value)
        arguments.add("export", path)
        kept = self._read + self._loaded_from
        self._outcome = run_job(
            lambda job: self._outcome.export(arguments.words, kept, arguments.stand_ins(), job),
            progress,
        )
        self._fields = json.loads(self._outcome.json())


def load(path: FilePath) -> Any:
    """Opens a saved result of any study, whether Python, the command or the window saved it."""
    outcome = _native.load(encoded_path(path))
    result = Result._types[outcome.study()](outcome)
    result._loaded_from = [os.path.abspath(encoded_path(path))]
    return result
