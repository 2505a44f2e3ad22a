"""Checks that each folder includes only itself and the folders above it in docs/architecture.md.

A folder that the table does not list takes the place of its nearest listed parent. A file may
have a place of its own. An installed header, in engine/include/assay, has the place of the engine's
folder of the same name, and may include no private header.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYOUT = ROOT / "docs" / "architecture.md"
LIBRARIES = ("engine", "experiments", "gui")
LISTED_FOLDER = re.compile(rf"^\| `((?:{'|'.join(LIBRARIES)})/[\w/.]+)` \|", re.MULTILINE)
PUBLIC = Path("engine/include/assay")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def place_of(file: Path, order: list[Path]) -> int | None:
    return next((order.index(folder) for folder in (file, *file.parents) if folder in order), None)


def breaches_in(source: Path, order: list[Path]) -> Iterator[str]:
    is_public = source.is_relative_to(PUBLIC)
    own = place_of("engine" / source.relative_to(PUBLIC) if is_public else source, order)
    if own is None:
        yield f"{source}: its folder is not listed in {LAYOUT.name}"
        return
    for number, line in enumerate((ROOT / source).read_text().splitlines(), 1):
        if not (include := INCLUDE.match(line)):
            continue
        header = Path(re.sub("^assay/", "engine/", include[1]))
        place = place_of(header, order)
        if header.parts[0] in ("tests", "..") or (place is not None and place > own):
            yield f"{source}:{number}: {order[own]} may not include {include[1]}"
        elif is_public and include[1].startswith("engine/"):
            yield f"{source}:{number}: an installed header may not include {include[1]}"
        elif re.match("Q[A-Zt]", include[1]) and source.parts[0] != "gui":
            yield f"{source}:{number}: only gui may use Qt"


def main() -> int:
    order = [Path(folder) for folder in LISTED_FOLDER.findall(LAYOUT.read_text())]
    breaches = [
        breach
        for library in LIBRARIES
        for source in sorted((ROOT / library).rglob("*"))
        if source.suffix in (".h", ".cpp", ".inc")
        for breach in breaches_in(source.relative_to(ROOT), order)
    ]
    print(*breaches, f"{len(breaches)} includes are out of order", sep="\n")
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
