"""Runs clang-tidy on every unit of a finished Ninja build, skipping those known to be clean.

A unit is known by the hash of its command and of every file that it includes.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"  # Earlier ones search system headers too, and take twice as long.
ROOT = Path(__file__).resolve().parent.parent
CLEAN_UNITS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "assay-tidy"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def hash_of(path: Path) -> bytes:
    """Leaves out where the checkout is, so that clones share results."""
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).digest()


def files_by_unit(build: Path) -> dict[Path, list[Path]]:
    """Each compiled source, with itself and all that it includes."""
    units = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        files = [build / line.strip() for line in record.splitlines() if line.startswith(" ")]
        if files:
            units[files[0].resolve()] = files
    return units


def lint(build: Path, source: Path, command: str, files: list[Path]) -> bool:
    key = hashlib.sha256(command.replace(str(ROOT), "").encode())
    for file in [ROOT / ".clang-tidy", *files]:
        key.update(hash_of(file))
    marker = CLEAN_UNITS / key.hexdigest()
    if marker.exists():
        return True
    start = time.monotonic()
    # Warnings are the compiler's job: as errors here, some would come from system headers.
    tidy = [CLANG_TIDY, "-p", str(build), "--quiet", "--extra-arg=-Wno-error", str(source)]
    run = subprocess.run(tidy, capture_output=True, text=True, check=False)
    print(f"{time.monotonic() - start:4.0f} s  {source.relative_to(ROOT)}", flush=True)
    if run.returncode != 0:
        print(run.stdout, run.stderr, flush=True)
        return False
    marker.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("filters", nargs="*", help="only units whose path has one of these")
    options = parser.parse_args()
    build = options.build.resolve()
    CLEAN_UNITS.mkdir(parents=True, exist_ok=True)
    version = output_of(CLANG_TIDY, "--version")
    files = files_by_unit(build)
    commands: dict[Path, str] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        is_wanted = any(part in entry["file"] for part in options.filters or [""])
        if is_wanted and "_autogen/" not in entry["file"]:
            source = Path(entry["file"]).resolve()
            commands[source] = commands.get(source, version) + entry["command"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = list(
            pool.map(lambda unit: lint(build, unit, commands[unit], files[unit]), commands)
        )
    print(f"{sum(clean)} of {len(clean)} units are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
