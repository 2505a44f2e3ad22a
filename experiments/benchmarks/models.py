"""Times whole models in Assay, ONNX Runtime and OpenVINO, by turns in one run.

Each subfolder of MODELS holds model.onnx and check.npz, and for --int8 also samples.npz. Each
contestant has a process of its own and is called from Python. A peer enters with several settings,
and its quickest counts. A lead is the median over the turns of the quicker peer's time over
Assay's.

The machine's limit for a model is the longer of two times: its multiply-adds at the peak
throughput, and its weights at the memory's bandwidth. `assay conv` measures both rates.
"""

import argparse
import importlib.metadata
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import recipes
from contest import Case, cases, cpu_name, print_row
from peers import Feed, Run, onnxruntime_session, read_feeds, turn_seconds

CALIBRATION_SAMPLES = 16
INT8_RECIPES = {"onnxruntime": ["dynamic", "static"], "openvino": ["nncf", "nncf-transformer"]}
# Long enough for the last contestant's idle threads to stop spinning.
PAUSE_SECONDS = 0.03


@dataclass
class Entry:
    runtime: str
    model: Path
    threads: int
    feed: Feed
    plan: Path | None = None
    fixes_shapes: bool = True


def peak_mib() -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1024 if found else 0


def prepared_for_peer(entry: Entry) -> bytes:
    """Weights are taken off the list of inputs, so that a peer may treat them as constants."""
    model = onnx.load(entry.model)
    inputs = [port for port in model.graph.input if port.name in entry.feed]
    for port in inputs if entry.fixes_shapes else []:
        extents = entry.feed[port.name].shape
        for dimension, extent in zip(port.type.tensor_type.shape.dim, extents, strict=False):
            dimension.dim_value = extent
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)  # Older files must list their weights.
    return bytes(model.SerializeToString())


def open_entry(entry: Entry) -> Run:
    if entry.runtime == "assay":
        import assay

        options = assay.SessionOptions(intra_op_num_threads=entry.threads)
        own = assay.InferenceSession(entry.model, options, plan=entry.plan)
        return lambda feed: own.run(None, feed)
    if entry.runtime == "onnxruntime":
        session = onnxruntime_session(prepared_for_peer(entry), entry.threads)
        return lambda feed: list(session.run(None, feed))
    import openvino

    core = openvino.Core()
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": entry.threads,
    }
    graph = core.read_model(prepared_for_peer(entry))
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return lambda feed: list(request.infer(feed, share_inputs=True, share_outputs=True).to_tuple())


class Contestant:
    """What one process holds."""

    run: Run
    feed: Feed


def enter(entry: Entry) -> list[Any] | str:
    """The outputs, or why a peer cannot run this file."""
    try:
        Contestant.run, Contestant.feed = open_entry(entry), entry.feed
        return [np.array(output) for output in Contestant.run(entry.feed)]
    except Exception as error:
        if entry.runtime == "assay":
            raise
        return str(error)


def take_turn() -> float:
    time.sleep(PAUSE_SECONDS)
    return 1000 * turn_seconds(Contestant.run, Contestant.feed)


def int8_entries(case: Case, threads: int, feed: Feed) -> Iterator[Entry]:
    plan = case.work / f"int8-{threads}.json"
    if not plan.exists():
        lifted = ["--max-loss", "100", "--criteria", "performance", "--metric", "l2"]
        flags = ["--runtime", "assay", "--schemes", "fp32,int8,dynamic", *lifted]
        case.search(case.work / "cache", [*flags, "--threads", str(threads), "--save", str(plan)])
    yield Entry("assay", case.model, threads, feed, plan)
    feeds = read_feeds(onnx.load(case.model), case.samples)[:CALIBRATION_SAMPLES]
    for runtime, names in INT8_RECIPES.items():
        for name in names:

            def quantize(target: Path, recipe: str = name) -> None:
                recipes.quantize(recipe, case.model, feeds, target)

            try:
                file = case.kept_file(f"{name}.onnx", quantize)
            except (AttributeError, RuntimeError) as error:
                print(f"{name} cannot quantise {case.name}: {error}")
                continue
            yield Entry(runtime, file, threads, feed)
            if runtime == "onnxruntime":
                yield Entry(runtime, file, threads, feed, fixes_shapes=False)


def fp32_entries(case: Case, threads: int, feed: Feed) -> Iterator[Entry]:
    yield Entry("assay", case.model, threads, feed)
    for runtime in INT8_RECIPES:
        yield Entry(runtime, case.model, threads, feed)
        yield Entry(runtime, case.model, threads, feed, fixes_shapes=False)


def printed_by(case: Case, *words: object) -> Any:
    command = [str(word) for word in (case.assay, *words, "--json")]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def measure_rates(case: Case, threads: int) -> tuple[float, float]:
    """The peak in GOPS and the bandwidth in GB/s."""
    layers = case.work / "layer.csv"
    layers.write_text(
        "name,n,c,h,w,k,kh,kw,stride,pad,dilation,groups\nany,1,16,8,8,16,1,1,1,0,1,1\n"
    )
    hints = printed_by(case, "conv", layers, "--threads", threads, "--retune")["hints"]
    return hints["compute_throughput"], hints["memory_bandwidth"]


def limit_ms(case: Case, feed: Feed, rates: tuple[float, float]) -> float:
    """An embedding table is not counted, since a run reads little of it."""
    extents = {name: "x".join(map(str, one.shape)) for name, one in feed.items() if one.ndim}
    shapes = [f"--shape={name}={shape}" for name, shape in extents.items()]
    nodes = printed_by(case, "inspect", case.model, *shapes)["nodes"]
    operations = 2 * sum(node["macs"] or 0 for node in nodes)
    graph = onnx.load(case.model).graph
    read = {name for node in graph.node if node.op_type != "Gather" for name in node.input}
    weight_bytes = sum(one.ByteSize() for one in graph.initializer if one.name in read)
    return float(max(operations / rates[0], weight_bytes / rates[1]) / 1e6)


def compete(entries: list[Entry], turns: int) -> tuple[dict[str, list[float]], float, float]:
    """Each runtime's milliseconds by turn, Assay's distance from the first peer, and its MiB."""
    times: dict[str, list[float]] = {}
    with ExitStack() as stack:
        pools, outputs = {}, []
        for place, entry in enumerate(entries):
            pool = stack.enter_context(multiprocessing.get_context("spawn").Pool(1))
            answer = pool.apply(enter, (entry,))
            if isinstance(answer, str):
                print(f"{entry.runtime} cannot run {entry.model.name}: {answer[:80]!r}")
                continue
            pools[place] = pool
            outputs.append(answer)
        rows = [[pool.apply(take_turn) for pool in pools.values()] for _ in range(turns)]
        own_mib = pools[0].apply(peak_mib)
    for place, column in zip(pools, zip(*rows, strict=True), strict=True):
        runtime = entries[place].runtime
        times[runtime] = min(times.get(runtime, list(column)), list(column), key=statistics.median)
    errors = [
        np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
        for got, wanted in zip(outputs[0], outputs[1], strict=True)
    ]
    return times, float(np.nan_to_num(errors, nan=np.inf).max()), own_mib


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("work", type=Path, metavar="WORK", help="keeps quantised files and plans")
    parser.add_argument("--only", help="comma-separated subfolders")
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--int8", action="store_true", help="each runtime's own 8-bit model")
    options = parser.parse_args()
    found = sorted(file.parent.name for file in options.models.glob("*/model.onnx"))
    options.only = options.only or ",".join(found)

    os.environ["ASSAY_CACHE_DIR"] = str(options.work / "cache")  # So that no tuning is followed.

    versions = [f"{peer} {importlib.metadata.version(peer)}" for peer in INT8_RECIPES]
    print(f"{cpu_name()}, {options.threads} threads, {', '.join(versions)}\n")
    headings = ["model", "Assay ms", "ONNX Runtime", "OpenVINO", "lead", "Assay MiB"]
    print_row(*headings, *([] if options.int8 else ["error", "share of the limit"]))
    leads, rates = [], None
    for case in cases(options, []):
        feed = read_feeds(onnx.load(case.model), case.check)[0]
        make_entries = int8_entries if options.int8 else fp32_entries
        times, error, mib = compete(list(make_entries(case, options.threads, feed)), options.turns)
        own = times.pop("assay")
        peer = min(times.values(), key=statistics.median)
        leads.append(
            statistics.median(theirs / ours for theirs, ours in zip(peer, own, strict=True))
        )
        columns = [own, *(times.get(runtime, [np.nan]) for runtime in INT8_RECIPES)]
        cells = [f"{statistics.median(column):.3f}" for column in columns]
        cells += [f"{leads[-1]:.2f}", f"{mib:.0f}"]
        if not options.int8:
            rates = rates or measure_rates(case, options.threads)
            cells += [f"{error:.0e}", f"{limit_ms(case, feed, rates) / statistics.median(own):.0%}"]
        print_row(case.name, *cells)
    print(f"\ngeometric mean of the leads: {statistics.geometric_mean(leads):.2f}")
    if rates:
        print(f"peak {rates[0]:.0f} GOPS, bandwidth {rates[1]:.0f} GB/s")


if __name__ == "__main__":
    main()
