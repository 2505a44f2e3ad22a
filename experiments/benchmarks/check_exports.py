"""Holds Assay to ONNX Runtime on the models of make_exports.py, and has it quantise each.

Differences are of the worst output of the worst sample: its relative L2 error, and the largest
error of one element as a share of its largest value. In brackets are the same between ONNX Runtime
with and without its optimisations. The export is then run in ONNX Runtime, and its loss is the
relative L2 error of its worst float output. It needs the assay package, onnx and onnxruntime.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from peers import Feed, onnxruntime_session

import assay

# Two dozen samples seldom show that a plan keeps the default budget, and the export is then a copy.
MAX_LOSS = 0.1


def read_samples(folder: Path) -> list[Feed]:
    feeds = []
    for file in sorted(folder.glob("*.npz")):
        with np.load(file) as stored:
            arrays = dict(stored)
        feeds += [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]
    return feeds


def difference(got: Any, wanted: Any) -> tuple[float, float]:
    """As a whole, and in the worst element."""
    if got.shape != wanted.shape or got.dtype != wanted.dtype:
        return np.inf, np.inf
    if np.array_equal(got, wanted):
        return 0, 0
    apart = np.nan_to_num(np.abs(got.astype(np.float64) - wanted), nan=np.inf)
    return float(np.linalg.norm(apart) / np.linalg.norm(wanted)), apart.max() / np.abs(wanted).max()


def differences(session: Any, model: Path, feeds: list[Feed]) -> Any:
    """From ONNX Runtime, at their largest."""
    peer = onnxruntime_session(model)
    pairs = [zip(session.run(None, feed), peer.run(None, feed), strict=True) for feed in feeds]
    return np.max([difference(*pair) for outputs in pairs for pair in outputs], axis=0)


def in_order(output: Any) -> Any:
    """Boxes go by their corners, since the least change can swap two whose scores nearly tie."""
    are_boxes = output.ndim == 2 and output.shape[1] == 4 and output.dtype.kind == "f"
    return output[np.argsort(output.sum(axis=1))] if are_boxes else output


def export_loss(model: Path, export: Path, feeds: list[Feed]) -> float:
    """Is NaN if a shape has changed, as when a detector finds another number of boxes."""
    by_output = []
    for session in map(onnxruntime_session, (model, export)):
        runs = [[in_order(one) for one in session.run(None, feed)] for feed in feeds]
        by_output.append([np.concatenate(one, axis=None) for one in zip(*runs, strict=True)])
    losses: list[Any] = [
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
        # The studies' functions are written when the package is built.
        precision = assay.precision  # type: ignore[attr-defined, unused-ignore]
        result = precision(model, samples=folder / "samples", export=export, **options)
        return result, export_loss(model, export, feeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("names", nargs="*", metavar="NAME", help="how a subfolder's name starts")
    parser.add_argument("--only-run", action="store_true", help="do not quantise")
    options = parser.parse_args()
    print(f"{'model':30}difference{'in an element':>18}  seconds  speed-up   size    loss")
    for folder in sorted(file.parent for file in options.models.glob("*/model.onnx")):
        if not folder.name.startswith(tuple(options.names or [""])):
            continue
        feeds = read_samples(folder / "samples")
        model = folder / "model.onnx"
        ours = differences(assay.InferenceSession(model), model, feeds)
        theirs = differences(onnxruntime_session(model, optimises=False), model, feeds)
        pairs = "".join(f"{a:8.1e} ({b:.1e})" for a, b in zip(ours, theirs, strict=True))
        print(f"{folder.name:22}{pairs}", end="", flush=True)
        if not options.only_run:
            start = time.perf_counter()
            result, loss = quantise(folder, feeds, max_loss=MAX_LOSS)
            plan, seconds = result.plan, time.perf_counter() - start
            size = plan.bytes / plan.original_bytes
            print(f"{seconds:9.0f}{plan.speedup:10.2f}{size:7.0%}{loss:8.2%}", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
