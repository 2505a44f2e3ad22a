"""Opens models in ONNX Runtime and OpenVINO as their users do, with telemetry off, and compares.

It shares no code with Assay's worker, so that it can check what Assay reports.
"""

import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

# Each is read when its library is imported. Merely importing OpenVINO's converter reports it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["NNCF_CI"] = "1"
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

MASK_VALUE = -1e8  # Unchanged values below this would swamp the norm.
REARRANGING = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Transpose"}
ROUNDS = 3
TURNS = 5
TURN_SECONDS = 0.16

Feed = dict[str, NDArray[Any]]
Run = Callable[[Feed], list[NDArray[Any]]]


def onnxruntime_session(model: bytes | Path, threads: int = 0, optimises: bool = True) -> Any:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    settings.intra_op_num_threads = threads
    if not optimises:
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, settings)


def open_model(model: onnx.ModelProto, runtime: str) -> Run:
    if runtime != "openvino":
        session = onnxruntime_session(model.SerializeToString())
        return lambda feed: list(session.run(None, feed))
    import openvino

    core = openvino.Core()
    graph = core.read_model(model.SerializeToString())
    request = core.compile_model(
        graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    ).create_infer_request()
    return lambda feed: list(request.infer(feed).to_tuple())


def read_feeds(model: onnx.ModelProto, path: Path) -> list[Feed]:
    with np.load(path) as stored:
        arrays = {port.name: stored[port.name] for port in model.graph.input if port.name in stored}
    rows = zip(*arrays.values(), strict=True)
    return [dict(zip(arrays, map(np.array, row), strict=True)) for row in rows]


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


def run_parts(
    model: onnx.ModelProto, parts: list[str], feeds: list[Feed], runtime: str
) -> list[list[NDArray[Any]]]:
    """By part and sample."""
    shown = onnx.ModelProto()
    shown.CopyFrom(model)
    known = {output.name for output in model.graph.output}
    shown.graph.output.extend(onnx.ValueInfoProto(name=name) for name in set(parts) - known)
    places = [[output.name for output in shown.graph.output].index(part) for part in parts]
    runs = list(map(open_model(shown, runtime), feeds))
    return [[np.ravel(run[place]) for run in runs] for place in places]


def part_loss(gots: list[NDArray[Any]], wanteds: list[NDArray[Any]], metric: str) -> float:
    """Under auto, relative to the distance from each element's mean over these samples."""
    got, wanted = np.array(gots), np.array(wanteds)
    if got.shape != wanted.shape:
        return math.inf
    if wanted.dtype.kind != "f":
        return float(np.mean(got != wanted))
    if np.array_equal(got, wanted):
        return 0
    size = wanted.astype(float)
    if metric == "auto" and np.any(wanted != wanted[0]):
        size = (size - size.mean(axis=0)) * math.sqrt(len(size) / (len(size) - 1))
    counted = (got != wanted) | (wanted > MASK_VALUE)
    error = np.linalg.norm(got[counted].astype(float) - wanted[counted])
    with np.errstate(divide="ignore"):
        loss = float(error / np.linalg.norm(size[counted]))
    return math.inf if math.isnan(loss) else loss


def worst_loss(
    model: onnx.ModelProto, original: onnx.ModelProto, feeds: list[Feed], runtime: str, metric: str
) -> float:
    """For the worst part of any output, or the worst output if the parts have lost their names."""
    if model == original:
        return 0
    parts = judged_parts(original)
    if not set(parts) <= {name for node in model.graph.node for name in node.output}:
        parts = [output.name for output in original.graph.output]
    got, wanted = (run_parts(one, parts, feeds, runtime) for one in (model, original))
    return max(part_loss(one, other, metric) for one, other in zip(got, wanted, strict=True))


def turn_seconds(run: Run, feed: Feed) -> float:
    """Only the second half counts, since idle sessions' threads spin for a while."""
    seconds: list[float] = []
    while len(seconds) < 2 or sum(seconds) < TURN_SECONDS:
        start = time.perf_counter()
        run(feed)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[len(seconds) // 2 :])


def speedups(
    original: onnx.ModelProto, others: list[onnx.ModelProto], feed: Feed, runtime: str
) -> list[float]:
    """By turns, in several rounds of new sessions. The same model has the same speed."""
    changed = [model for model in others if model != original]
    turns = []
    for _ in range(ROUNDS if changed else 0):
        runs = [open_model(model, runtime) for model in (original, *changed)]
        turns += [[turn_seconds(run, feed) for run in runs] for _ in range(TURNS)]
    ratios = (statistics.median(row[0] / row[1 + i] for row in turns) for i in range(len(changed)))
    return [1.0 if model == original else next(ratios) for model in others]
