"""Checks exported plans in the runtime that they are for, on samples that Assay never saw.

Each subfolder of MODELS holds model.onnx, samples.npz and check.npz. The plan is made from
samples.npz. Its export must pass ONNX's checker, and is run on check.npz and timed beside the
original, with the runtime's default options. With --recipes, so is what the runtime's own tools
make of the model, and the fastest of those that keeps the same budget is the rival.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import onnx
import recipes
from peers import Feed, read_feeds, speedups, worst_loss

ALLOWED_OVERSHOOT = 1.25
HEADINGS = (
    "model        budget  seconds    MiB  8-bit MACs  size  held out   bound    check  reported"
    "  measured  rival"
)


@dataclass
class Row:
    spent: float  # Of the budget.
    share: float  # Of the MACs, in 8 bits.
    speedup: float
    lead: float | None  # Over the rival.


def make_plan(command: list[str]) -> tuple[bytes, float, float]:
    """What it printed, its seconds, and the peak memory of its largest process in MiB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        printed = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"this failed: {' '.join(command)}")
    return printed, time.perf_counter() - start, usage.ru_maxrss / 1024


def rivals_within(
    budget: float, folder: Path, checked: list[Feed], options: argparse.Namespace
) -> dict[str, onnx.ModelProto]:
    original = onnx.load(folder / "model.onnx")
    rivals = {}
    for recipe in recipes.NAMES[options.runtime]:
        path = options.recipes / f"{folder.name}.{recipe}.onnx"
        notes = path.with_suffix(f".{options.metric}.json")
        if not notes.exists():
            try:
                if not path.exists():
                    feeds = read_feeds(original, folder / "samples.npz")
                    recipes.quantize(recipe, folder / "model.onnx", feeds, path)
                loss = worst_loss(
                    onnx.load(path), original, checked, options.runtime, options.metric
                )
                notes.write_text(json.dumps({"loss": loss}))
            except Exception as error:  # Whatever stops a recipe, it is then no rival.
                notes.write_text(json.dumps({"error": str(error)}))
        outcome = json.loads(notes.read_text())
        if "error" in outcome:
            print(f"{folder.name}: {recipe} failed: {outcome['error'][:100]!r}", file=sys.stderr)
        elif outcome["loss"] <= budget:
            rivals[recipe] = onnx.load(path)
    return rivals


def check_plan(folder: Path, flags: list[str], options: argparse.Namespace, exported: Path) -> Row:
    model = folder / "model.onnx"
    printed, seconds, memory = make_plan(
        [str(options.assay), "precision", str(model), "--samples", str(folder / "samples.npz")]
        + ["--json", "--runtime", options.runtime, "--export", str(exported), *flags]
    )
    result = json.loads(printed)
    plan, budget = result["plan"], result["criteria"]["max_accuracy_loss"]

    export, original = onnx.load(exported), onnx.load(model)
    onnx.checker.check_model(export, full_check=True)
    feeds = read_feeds(original, folder / "check.npz")
    loss = worst_loss(export, original, feeds, options.runtime, options.metric)
    rivals = rivals_within(budget, folder, feeds, options) if options.recipes else {}
    # Bitops promise no speed.
    timed = [export, *rivals.values()] if result["cost"] == "time" else []
    speedup, *others = speedups(original, timed, feeds[0], options.runtime) or [math.nan]
    best = max(zip(others, rivals, strict=False), default=None)
    print(
        f"{folder.name:12}{budget:7.0%}{seconds:9.1f}{memory:7.0f}{plan['int8_mac_share']:12.0%}"
        f"{exported.stat().st_size / model.stat().st_size:6.2f}{plan['loss']:10.2%}"
        f"{plan['loss_bound']:8.2%}{loss:9.2%}"
        f"{plan['speedup']:10.2f}{speedup:10.2f}"
        f"{f'  {best[0]:.2f} {best[1]}' if best else ''}{'  OVER' if loss > budget else ''}",
        flush=True,
    )
    return Row(loss / budget, plan["int8_mac_share"], speedup, speedup / best[0] if best else None)


def summarize(rows: list[Row]) -> None:
    print(
        f"{sum(row.spent <= 1 for row in rows)} of {len(rows)} within budget, the worst at "
        f"{max(row.spent for row in rows):.2f} of it; "
        f"{statistics.mean(row.share for row in rows):.1%} of MACs in 8 bits"
    )
    if speeds := [row.speedup for row in rows if not math.isnan(row.speedup)]:
        print(f"The least speed-up is {min(speeds):.2f}")
    if leads := [row.lead for row in rows if row.lead is not None]:
        print(
            f"Against {len(leads)} rivals: {statistics.geometric_mean(leads):.2f} times their "
            f"speed (geometric mean), and at least {min(leads):.2f}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Any other flag goes to assay precision."
    )
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("--only", help="comma-separated subfolders")
    parser.add_argument("--criteria", default="balanced", help="comma-separated")
    parser.add_argument("--seeds", default="1", help="comma-separated")
    parser.add_argument("--metric", default="auto", choices=["auto", "l2"])
    parser.add_argument(
        "--runtime", default="onnxruntime", help="any but openvino is checked in ONNX Runtime"
    )
    parser.add_argument("--recipes", type=Path, metavar="FOLDER", help="keeps the rivals' files")
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    options, flags = parser.parse_known_args()
    names = options.only.split(",") if options.only else None
    folders = names or sorted(file.parent.name for file in options.models.glob("*/samples.npz"))
    if options.recipes:
        options.recipes.mkdir(parents=True, exist_ok=True)

    print(HEADINGS)
    with tempfile.TemporaryDirectory() as scratch:
        exported = Path(scratch) / "export.onnx"
        rows = [
            check_plan(
                options.models / name,
                [*flags, "--criteria", one, "--seed", seed, "--metric", options.metric],
                options,
                exported,
            )
            for seed in options.seeds.split(",")
            for one in options.criteria.split(",")
            for name in folders
        ]
    summarize(rows)
    return 0 if max(row.spent for row in rows) <= ALLOWED_OVERSHOOT else 1


if __name__ == "__main__":
    sys.exit(main())
