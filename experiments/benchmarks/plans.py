"""Checks exported precision plans in ONNX Runtime, on samples that the analysis never saw.

Each subfolder of MODELS holds model.onnx, samples.npz and check.npz. The plan is made from
samples.npz. Its export must pass ONNX's checker, and is run on check.npz beside the original, with
ONNX Runtime's default options. The loss is computed here, for the worst part of any output.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

ALLOWED_OVERSHOOT = 1.25
MASK_VALUE = -1e8  # Unchanged values below this would swamp the norm.
TIMING_SECONDS = 1.5
REARRANGING = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Transpose"}
INTEGER_KERNELS = {
    "ConvInteger",
    "DynamicQuantizeMatMul",
    "MatMulInteger",
    "MatMulIntegerToFloat",
    "QGemm",
    "QLinearConv",
    "QLinearMatMul",
}

Feed = dict[str, NDArray[Any]]


def open_session(model: onnx.ModelProto, optimized: Path | None = None) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 3
    if optimized is not None:
        settings.optimized_model_filepath = str(optimized)
    return onnxruntime.InferenceSession(model.SerializeToString(), settings)


def judged_parts(model: onnx.ModelProto) -> list[str]:
    """The outputs, with those that a Concat makes replaced by its inputs."""
    makers = {name: node for node in model.graph.node for name in node.output}

    def parts(name: str) -> list[str]:
        node = makers.get(name)
        if node is not None and node.op_type == "Concat":
            return [part for source in node.input for part in parts(source)]
        if node is not None and node.op_type in REARRANGING:
            behind = parts(node.input[0])
            return behind if len(behind) > 1 else [name]
        return [name]

    return [part for output in model.graph.output for part in parts(output.name)]


def run_parts(model: onnx.ModelProto, parts: list[str], feeds: list[Feed]) -> list[NDArray[Any]]:
    shown = onnx.ModelProto()
    shown.CopyFrom(model)
    known = {output.name for output in model.graph.output}
    shown.graph.output.extend(onnx.ValueInfoProto(name=name) for name in set(parts) - known)
    session = open_session(shown)
    runs = [session.run(parts, feed) for feed in feeds]
    return [np.concatenate([np.ravel(array) for array in part]) for part in zip(*runs, strict=True)]


def part_loss(got: NDArray[Any], wanted: NDArray[Any]) -> float:
    if got.shape != wanted.shape:
        return math.inf
    if wanted.dtype.kind != "f":
        return float(np.mean(got != wanted))
    counted = (got != wanted) | (wanted > MASK_VALUE)
    got, wanted = got[counted].astype(float), wanted[counted].astype(float)
    if np.array_equal(got, wanted):
        return 0
    loss = float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))
    return math.inf if math.isnan(loss) else loss


def worst_loss(export: onnx.ModelProto, original: onnx.ModelProto, feeds: list[Feed]) -> float:
    parts = judged_parts(original)
    return max(map(part_loss, run_parts(export, parts, feeds), run_parts(original, parts, feeds)))


def count_operators(graph: onnx.GraphProto) -> Counter[str]:
    counts = Counter(node.op_type for node in graph.node)
    for node in graph.node:
        for attribute in node.attribute:
            counts += count_operators(attribute.g)
    return counts


def runtime_speedup(export: Any, original: Any, feed: Feed) -> float:
    """By turns, each warmed, as a session's idle threads spin for a while."""
    ratios: list[float] = []
    end = time.perf_counter() + TIMING_SECONDS
    while len(ratios) < 3 or time.perf_counter() < end:
        medians = []
        for session in (original, export):
            runs: list[float] = []
            while len(runs) < 5 or sum(runs) < TIMING_SECONDS / 8:
                start = time.perf_counter()
                session.run(None, feed)
                runs.append(time.perf_counter() - start)
            medians.append(statistics.median(runs[len(runs) // 2 :]))
        ratios.append(medians[0] / medians[1])
    return statistics.median(ratios)


def check_plan(assay: Path, folder: Path, flags: list[str], scratch: Path) -> tuple[float, float]:
    """Prints one row. Returns the share of the budget spent, and of the MACs in 8 bits."""
    model, exported = folder / "model.onnx", scratch / "export.onnx"
    samples = folder / "samples.npz"
    flags = [flag.replace("{samples}", str(samples)) for flag in flags]
    start = time.perf_counter()
    command = [str(assay), "precision", str(model), "--samples", str(samples), "--json", *flags]
    printed = subprocess.run([*command, "--export", exported], check=True, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - start
    result = json.loads(printed.stdout)
    plan, budget = result["plan"], result["criteria"]["max_accuracy_loss"]

    export, original = onnx.load(exported), onnx.load(model)
    onnx.checker.check_model(export, full_check=True)
    session = open_session(export, scratch / "optimized.onnx")
    operators = count_operators(onnx.load(scratch / "optimized.onnx").graph)
    fused = sum(operators[name] for name in INTEGER_KERNELS)
    with np.load(folder / "check.npz") as stored:
        arrays = {port.name: stored[port.name] for port in session.get_inputs()}
    rows = zip(*arrays.values(), strict=True)
    feeds = [dict(zip(arrays, map(np.array, row), strict=True)) for row in rows]
    loss = worst_loss(export, original, feeds)
    speedup = runtime_speedup(session, open_session(original), feeds[0])
    layers = f"{fused}/{len(result['chosen']['int8_nodes'])}"
    print(
        f"{folder.name:12}{budget:7.0%}{seconds:9.1f}{plan['int8_mac_share']:11.0%}"
        f"{plan['speedup']:10.2f}{plan['loss']:10.2%}{loss:9.2%}{layers:>9}{speedup:9.2f}"
        f"{'  OVER' if loss > budget else ''}",
        flush=True,
    )
    return loss / budget, plan["int8_mac_share"]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Any other flag goes to assay precision, with {samples} for the samples' path.",
    )
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("--only", help="comma-separated subfolders")
    parser.add_argument("--criteria", default="balanced", help="comma-separated")
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    options, flags = parser.parse_known_args()
    names = options.only.split(",") if options.only else None
    folders = names or sorted(file.parent.name for file in options.models.glob("*/samples.npz"))

    print("model        budget  seconds  int8 MACs  speed-up  held out    check    fused   in ORT")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            check_plan(
                options.assay, options.models / name, [*flags, "--criteria", one], Path(scratch)
            )
            for one in options.criteria.split(",")
            for name in folders
        ]
    spent, shares = zip(*rows, strict=True)
    print(
        f"{sum(share <= 1 for share in spent)} of {len(rows)} within budget, the worst at "
        f"{max(spent):.2f} of it; {statistics.mean(shares):.1%} of MACs in 8 bits"
    )
    return 0 if max(spent) <= ALLOWED_OVERSHOOT else 1


if __name__ == "__main__":
    sys.exit(main())
