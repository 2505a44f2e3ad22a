"""Checks precision plans on samples that the analysis never saw.

Each subfolder of MODELS holds model.onnx, samples.npz and check.npz. The plan is made from
samples.npz, and run on check.npz beside fp32. The loss is computed here, for the worst output.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ALLOWED_OVERSHOOT = 1.25


def run_assay(assay: Path, *arguments: str | Path) -> None:
    subprocess.run([assay, *arguments], check=True, stdout=subprocess.DEVNULL)


def worst_loss(actual: Path, reference: Path) -> float:
    with np.load(actual) as got, np.load(reference) as wanted:
        return max(
            float(np.linalg.norm(got[name].astype(np.float64) - wanted[name]))
            / float(np.linalg.norm(wanted[name].astype(np.float64)))
            for name in wanted
        )


def check_plan(assay: Path, folder: Path, flags: list[str], scratch: Path) -> bool:
    """Prints one row, and returns whether the plan held."""
    model, saved = folder / "model.onnx", scratch / "result.json"
    start = time.perf_counter()
    run_assay(
        assay, "precision", model, "--samples", folder / "samples.npz", "--save", saved, *flags
    )
    seconds = time.perf_counter() - start

    infer: list[str | Path] = ["infer", model, "--samples", folder / "check.npz", "--outputs"]
    run_assay(assay, *infer, scratch / "fp32.npz")
    run_assay(assay, *infer, scratch / "plan.npz", "--plan", saved)
    loss = worst_loss(scratch / "plan.npz", scratch / "fp32.npz")

    result = json.loads(saved.read_text())
    plan, budget = result["plan"], result["criteria"]["max_accuracy_loss"]
    held: bool = loss <= ALLOWED_OVERSHOOT * budget
    print(
        f"{folder.name:14}{seconds:9.1f}{plan['int8_mac_share']:11.0%}{plan['speedup']:10.2f}"
        f"{plan['loss']:10.2%}{loss:9.2%}{budget:8.0%}{'' if held else '  MISSED'}",
        flush=True,
    )
    return held


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Any other flag goes to assay precision."
    )
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("--only", help="comma-separated subfolders")
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    options, flags = parser.parse_known_args()
    names = options.only.split(",") if options.only else None
    folders = names or sorted(file.parent.name for file in options.models.glob("*/model.onnx"))

    print("model           seconds  int8 MACs  speed-up  held out    check  budget")
    with tempfile.TemporaryDirectory() as scratch:
        held = [
            check_plan(options.assay, options.models / name, flags, Path(scratch))
            for name in folders
        ]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
