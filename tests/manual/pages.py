"""Reads the manual's pages, and runs their examples as a reader would.

A page's `sh` and `python` blocks run in order, in one shell and a folder of their own. Python
blocks with no `sh` block between them are one program. A comment on the line before a block,
which readers do not see, changes that:

    <!-- test: save as NAME -->        writes the block to a file, for a later block to use
    <!-- test: skip, REASON -->        leaves out a block that cannot run here
    <!-- test: skip all, REASON -->    the same for the rest of the page

Output varies with the machine, so no test compares it. To renew a page's copy, set
ASSAY_SHOW_OUTPUT=1: that prints the output, and then the page's lines that are not in it.
"""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ASSAY = Path(os.environ["ASSAY_COMMAND"]).absolute()
TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

# What a reader who stands at the top of the tree has to hand.
BUNDLED = ("datasets", "experiments/recipes", "resources/timers")
# A block must name one of these, so that no example escapes by having no language.
LANGUAGES = ("sh", "python", "text", "toml", "json", "cpp", "cmake")

BLOCK = re.compile(
    r"^(?:<!-- test: (?P<mark>[^\n]*) -->\n)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
MARK = re.compile(r"save as (?P<file>[\w.]+)|(?P<skip>skip(?: all)?), .+|")


@dataclass(frozen=True)
class Block:
    place: str  # As in "docs/cache.md:12".
    language: str
    code: str
    file: str | None
    is_skipped: bool


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    blocks = []
    skips_all = False
    for found in BLOCK.finditer(text):
        line = text.count("\n", 0, found.start("code"))
        place = f"{page.relative_to(ROOT)}:{line}"
        if not (mark := MARK.fullmatch(found["mark"] or "")):
            raise ValueError(f"{place}: mark it as {Path(__file__).name} describes")
        if found["language"] not in LANGUAGES:
            raise ValueError(f"{place}: give its language, one of {', '.join(LANGUAGES)}")
        skips_all |= mark["skip"] == "skip all"
        code = re.sub(f"(?m)^{found['indent']}", "", found["code"])
        is_skipped = skips_all or bool(mark["skip"])
        if found["language"] == "sh" and "sudo " in code and not is_skipped:
            raise ValueError(f"{place}: a test must not change the machine, so mark it to skip")
        blocks.append(Block(place, found["language"], code, mark["file"], is_skipped))
    return blocks


def prose_of(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def script_of(page: Path) -> str:
    """The page's examples for bash. Each announces its place, so a failure can be found."""
    steps = [
        block
        for block in blocks_of(page)
        if not block.is_skipped and (block.file or block.language in ("sh", "python"))
    ]
    script = ""
    for is_python, group in itertools.groupby(steps, lambda b: b.language != "sh" and not b.file):
        if is_python:
            program = "".join(f"print('==== {b.place}', flush=True)\n{b.code}" for b in group)
            script += f"python3 -c {shlex.quote(program)}\n"
            continue
        for block in group:
            if block.file:
                script += f"printf %s {shlex.quote(block.code)} >{block.file}\n"
            else:
                script += f"echo ==== {block.place}\n{block.code}"
    return script


def environment_in(folder: Path) -> dict[str, str]:
    programs = (str(ASSAY.parent), str(Path(sys.executable).parent), os.environ["PATH"])
    environment = os.environ | {
        "PATH": os.pathsep.join(programs),
        "ASSAY_CACHE_DIR": str(folder / ".cache"),
        "ORT_DISABLE_TELEMETRY": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    if "ASSAY_PACKAGE" in os.environ:
        package = Path(os.environ["ASSAY_PACKAGE"]).absolute()
        is_inside = (package / "__init__.py").exists()
        environment["PYTHONPATH"] = str(package.parent if is_inside else package)
    return environment


def stale_lines(page: Path, output: str) -> list[str]:
    return [
        f"STALE {block.place}: {line}"
        for block in blocks_of(page)
        if block.language == "text"
        for line in block.code.splitlines()
        if line not in output
    ]


def run_examples(page: Path) -> str | None:
    """Returns the last of what they printed if one fails, and otherwise nothing."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for bundled in BUNDLED:
            shutil.copytree(ROOT / bundled, folder / bundled, ignore=shutil.ignore_patterns(".*"))
        finished = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script_of(page)],
            cwd=folder,
            env=environment_in(folder),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if os.environ.get("ASSAY_SHOW_OUTPUT"):
        print(finished.stdout, *stale_lines(page, finished.stdout), sep="\n", flush=True)
    if finished.returncode == 0:
        return None
    return f"status {finished.returncode} from {finished.stdout.rpartition('==== ')[2]}"
