"""What the benchmarks of transformers share: their flags, their work folder and their tables."""

import argparse
import json
import os
import platform
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import recipes
from plans import make_plan

MB = 1e6


@dataclass
class Case:
    """One model, and the command that is to quantise it."""

    folder: Path
    work: Path
    assay: Path
    flags: list[str]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def samples(self) -> Path:
        return self.folder / "samples.npz"

    @property
    def check(self) -> Path:
        return self.folder / "check.npz"

    def kept(self, name: str, measure: Callable[[], Any]) -> Any:
        """Figures that do not depend on the command under test are measured once."""
        file = self.work / f"{name}.json"
        if not file.exists():
            file.write_text(json.dumps(measure()))
        return json.loads(file.read_text())

    def kept_file(self, name: str, make: Callable[[Path], object]) -> Path:
        file = self.work / name
        if not file.exists():
            # So that a run that is stopped leaves nothing that looks finished.
            partial = file.with_stem(f"{file.stem}-partial")
            make(partial)
            partial.rename(file)
        return file

    def rival(self, recipe: str) -> Path:
        """For the recipes that need no samples."""
        return self.kept_file(
            f"{recipe}.onnx", lambda file: recipes.quantize(recipe, self.model, [], file)
        )

    def search(self, cache: Path, flags: list[str]) -> tuple[bytes, float]:
        """What `assay precision` printed, and its seconds."""
        os.environ["ASSAY_CACHE_DIR"] = str(cache)
        command = [str(self.assay), "precision", str(self.model), "--samples", str(self.samples)]
        printed, seconds, _ = make_plan([*command, "--json", *flags, *self.flags])
        return printed, seconds

    def export(self, name: str, flags: list[str]) -> tuple[Path, Any]:
        """The file and the result. All share one cache, so that further budgets are quick."""
        file = self.work / f"assay-{name}.onnx"
        printed, _ = self.search(self.work / "cache", ["--export", str(file), *flags])
        file.with_suffix(".json").write_bytes(printed)
        return file, json.loads(printed)


def make_parser(description: str | None, names: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        epilog="Any other flag goes to assay precision.",
        allow_abbrev=False,
    )
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument(
        "work", type=Path, metavar="WORK", help="keeps files and figures; empty it for new models"
    )
    parser.add_argument("--only", default=names, help="comma-separated subfolders (%(default)s)")
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    return parser


def cases(options: argparse.Namespace, flags: list[str]) -> Iterator[Case]:
    for name in filter(None, options.only.split(",")):
        (options.work / name).mkdir(parents=True, exist_ok=True)
        yield Case(options.models / name, options.work / name, options.assay, flags)


def cpu_name() -> str:
    """With its family and model, since a virtual machine's name often has no generation."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", text, re.MULTILINE))
    if len(fields) < 3:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_headings(*headings: str) -> None:
    import onnxruntime

    print(f"{cpu_name()}, {os.cpu_count()} cores, ONNX Runtime {onnxruntime.__version__}\n")
    print_row(*headings)
    print("|---" * len(headings) + "|", flush=True)
