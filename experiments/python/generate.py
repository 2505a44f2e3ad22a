"""Writes _studies.py and its stub beside a built module: a function and classes for each study.

They are written out, and not made on import, so that editors and type checkers can read them.
"""

import importlib.util
import json
import keyword
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Described = dict[str, Any]

PREAMBLE = '''"""The studies and their results. Generated from the list of studies: do not edit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from assay._arguments import FilePath, Input
from assay._calls import call
from assay._jobs import Progress
from assay._loss import LossFunction
from assay._results import PlanResult, Record, Result
'''
PLAIN_TYPES = {"bool": "bool", "int": "int", "float": "float", "text": "str"}
OPTION_TYPES = {"switch": "bool", "integer": "int", "number": "float", "input": "Input"}
OPTION_TYPES |= dict.fromkeys(("output", "updated", "folder"), "FilePath")
# What a Result has of its own. A field of such a name is reached as result["export"].
RESULT_MEMBERS = {"export", "failure", "report", "save", "text", "to_dict"}
PROGRESS_HELP = (
    "Whether to show a progress bar, or a function to call with the stage and the fraction done."
    " Default: a bar in a terminal or a notebook."
)
LOSS_HELP = " It may be your own function of (outputs, original) or (outputs, original, label)."


def identifier(name: str) -> str:
    name = name.replace("-", "_")
    return name + "_" * keyword.iskeyword(name)


def camel_case(path: str) -> str:
    return "".join(word.title() for word in re.findall("[a-zA-Z0-9]+", path))


def sentence(text: str) -> str:
    return text + "." * (text[-1:] not in ".")


def docstring(summary: str, heading: str, entries: dict[str, str], indent: str = "    ") -> str:
    lines = [textwrap.fill(sentence(summary), 88), "", heading + ":"]
    for name, text in entries.items():
        entry = f"    {name}: {text}".rstrip()
        lines.append(textwrap.fill(entry, 92, subsequent_indent=" " * 8, break_on_hyphens=False))
    text = "\n".join(lines).replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return textwrap.indent(f'"""{text}\n"""', indent)


def takes_loss(study: Described, option: Described) -> bool:
    return (study["name"], option["name"]) == ("precision", "metric")


def option_type(option: Described) -> str:
    if "=" in option["form"]:
        return "Mapping[str, Any] | Sequence[str] | str"
    one = OPTION_TYPES.get(option["type"], "str")
    if option["choices"]:
        one = f"Literal{option['choices']}"
    elif option["type"] == "text" and option["form"] != "NAME":
        # It has a spelling of its own, as "40MB" and "224x224" do.
        one = "str | float" + " | Sequence[float]" * (not option["takes_many"])
    return f"{one} | Iterable[{one}]" if option["takes_many"] else one


def option_help(study: Described, option: Described) -> str:
    text = sentence(option["help"])
    if "=" in option["form"]:
        text += f" A dict, or strings of the form {option['form'].removesuffix(',...')}."
    if option["choices"]:
        text += f" One of: {', '.join(option['choices'])}."
    if takes_loss(study, option):
        text += LOSS_HELP
    return text + f" Default: {option['default']}." * bool(option["default"])


def function_of(study: Described, is_stub: bool) -> str:
    by_position: list[str] = []
    by_name: list[str] = []
    for option in study["options"]:
        annotation = option_type(option) + " | LossFunction" * takes_loss(study, option)
        annotation += " | None = None" * (not option["is_required"])
        parameters = by_position if option["is_positional"] else by_name
        parameters.append(f"{identifier(option['name'])}: {annotation}")
    by_position.sort(key=lambda parameter: parameter.endswith("= None"))
    parameters = [*by_position, "*", *by_name, "progress: Progress = None"]
    helps = {identifier(option["name"]): option_help(study, option) for option in study["options"]}
    result = camel_case(study["name"]) + "Result"
    given = ", ".join(f"{o['name']!r}: {identifier(o['name'])}" for o in study["options"])
    return "\n".join(
        [
            f"def {identifier(study['name'])}(",
            *(f"    {parameter}," for parameter in parameters),
            f") -> {result}:",
            docstring(study["summary"], "Args", helps | {"progress": PROGRESS_HELP}),
            *[f"    return call({result}, {{{given}}}, progress)"] * (not is_stub),
        ]
    )


def field_type(described: str, record: str) -> str:
    """From words such as "list of object by name or null"."""
    for ending in (", if any", " or null"):
        if described.endswith(ending):
            inner = field_type(described.removesuffix(ending), record)
            # The words do not say whether it is a list or its items that may be null.
            return inner.removesuffix(" | None") + " | None"
    if described.startswith("list of "):
        return f"list[{field_type(described.removeprefix('list of '), record)}]"
    if described.endswith(" by name"):
        return f"dict[str, {field_type(described.removesuffix(' by name'), record)}]"
    return PLAIN_TYPES.get(described, record)


def owner_of(path: str) -> str:
    """The path of the field that holds the object at `path`, through any lists and maps."""
    return re.sub(r"(\[\]|\.NAME)+$", "", path)


def classes_of(study: Described, is_stub: bool) -> Iterator[str]:
    members: dict[str, list[Described]] = {}
    for field in study["fields"]:
        members.setdefault(owner_of(field["path"].rpartition(".")[0]), []).append(field)
    helps = {field["path"]: field["help"] for field in study["fields"]}

    def class_at(path: str) -> str:
        return camel_case(study["name"]) + (camel_case(path) + "Fields" if path else "Result")

    for owner, fields in members.items():
        lines, nested, entries = [], {}, {}
        for field in fields:
            name = field["path"].rpartition(".")[2]
            # A struct that comes twice is described only the first time.
            same = re.search("fields of `(.*)`", field["help"])
            holder = owner_of(same[1]) if same else field["path"]
            record = class_at(holder) if holder in members else "Any"
            if record != "Any":
                nested[name] = (record, field["type"].count(" by name"))
            entries[name] = sentence(field["help"])
            if name == identifier(name) and (owner or name not in RESULT_MEMBERS):
                # A result leaves out what does not apply, such as an fp32 node's scale.
                absent = " = None" * (not is_stub)
                lines.append(f"    {name}: {field_type(field['type'], record)}{absent}")
        base = "Record" if owner else "PlanResult" if study["name"] == "precision" else "Result"
        arguments = f"{base}, study={study['name']!r}" if not owner else base
        summary = helps.get(owner) or f"The result of assay.{identifier(study['name'])}()"
        if nested and not is_stub:
            pairs = ", ".join(f"{name!r}: ({one}, {maps})" for name, (one, maps) in nested.items())
            lines += ["", "    @staticmethod", "    def _nested():", f"        return {{{pairs}}}"]
        yield "\n".join(
            [f"class {class_at(owner)}({arguments}):", docstring(summary, "Attributes", entries)]
            + ["", *lines]
        )


def module_of(studies: list[Described], is_stub: bool) -> str:
    names = [identifier(study["name"]) for study in studies]
    names += [camel_case(study["name"]) + "Result" for study in studies]
    parts = [f"{PREAMBLE}\n__all__ = {names}"]
    for study in studies:
        parts += [*classes_of(study, is_stub), function_of(study, is_stub)]
    return "\n\n\n".join(parts) + "\n"


def main() -> None:
    built = Path(sys.argv[1])
    # By its file, since the package cannot be imported until this has been written.
    spec = importlib.util.spec_from_file_location("_native", built)
    assert spec is not None and spec.loader is not None
    native = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(native)
    studies = json.loads(native.describe_studies())
    built.with_name("_studies.pyi").write_text(module_of(studies, True), encoding="utf-8")
    built.with_name("_studies.py").write_text(module_of(studies, False), encoding="utf-8")


if __name__ == "__main__":
    main()
