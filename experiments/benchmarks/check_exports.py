"""Holds Assay to ONNX Runtime on the models of make_exports.py, and has it quantise each.

A difference is the largest in any output of any sample, as a share of that output's largest value
if that is over 1. The export is then run in ONNX Runtime, and its loss is the relative L2 error of
its worst float output. It needs the assay package, onnx and onnxruntime.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from peers import Feed, onnxruntime_session

import assay

MOST_DIFFERENCE = 1e-4


def read_samples(folder: Path) -> list[Feed]:
    feeds = []
    for file in sorted(folder.glob("*.npz")):
        with np.load(file) as stored:
            arrays = dict(stored)
        feeds += [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]
    return feeds


def difference(got: Any, wanted: Any) -> float:
    if got.shape != wanted.shape or got.dtype != wanted.dtype:
        return np.inf
    apart = np.abs(got.astype(np.float64) - wanted).max(initial=0)
    return float(np.nan_to_num(apart / np.abs(wanted).max(initial=1), nan=np.inf))


def largest_difference(model: Path, feeds: list[Feed]) -> float:
    ours, theirs = assay.InferenceSession(model), onnxruntime_session(model)
    return max(
        difference(got, wanted)
        for feed in feeds
        for got, wanted in zip(ours.run(None, feed), theirs.run(None, feed), strict=True)
    )


def export_loss(model: Path, export: Path, feeds: list[Feed]) -> float:
    """Is NaN if a shape has changed, as when a detector finds another number of boxes."""
    by_output = []
    for session in map(onnxruntime_session, (model, export)):
        runs = [session.run(None, feed) for feed in feeds]
        by_output.append([np.concatenate(one, axis=None) for one in zip(*runs, strict=True)])
    losses = [
        np.linalg.norm(got - wanted) / np.linalg.norm(wanted) if got.size == wanted.size else np.nan
        for wanted, got in zip(*by_output, strict=True)
        if wanted.dtype.kind == "f"
    ]
    return float(np.max(losses))


def quantise(folder: Path, feeds: list[Feed], **options: Any) -> tuple[Any, float]:
    """Returns the result, and the export's loss."""
    model = folder / "model.onnx"
    with tempfile.TemporaryDirectory() as scratch:
        export = Path(scratch) / "export.onnx"
        result = assay.precision(model, samples=folder / "samples", export=export, **options)
        return result, export_loss(model, export, feeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("names", nargs="*", metavar="NAME", help="how a subfolder's name starts")
    parser.add_argument("--only-run", action="store_true", help="do not quantise")
    options = parser.parse_args()
    print("model                 difference  seconds  speed-up   size    loss")
    has_failed = False
    for folder in sorted(file.parent for file in options.models.glob("*/model.onnx")):
        if not folder.name.startswith(tuple(options.names or [""])):
            continue
        feeds = read_samples(folder / "samples")
        apart = largest_difference(folder / "model.onnx", feeds)
        has_failed |= apart > MOST_DIFFERENCE
        print(f"{folder.name:22}{apart:10.1e}", end="", flush=True)
        if not options.only_run:
            start = time.perf_counter()
            result, loss = quantise(folder, feeds)
            plan, seconds = result.plan, time.perf_counter() - start
            size = plan.bytes / plan.original_bytes
            print(f"{seconds:9.0f}{plan.speedup:10.2f}{size:7.0%}{loss:8.2%}", end="")
        print(flush=True)
    raise SystemExit(has_failed)


if __name__ == "__main__":
    main()
