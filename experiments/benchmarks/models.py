"""Times whole models in Assay's fp32 and in ONNX Runtime, by turns in one run.

Each subfolder of MODELS holds model.onnx and check.npz. ONNX Runtime has all its optimisations on.
Both sides report the median over a round's warm runs, and the table has the median round.

Weights that a file also lists as inputs are taken off that list for ONNX Runtime, so that both
sides may treat them as constants. Peak memory is resident memory: all of the assay process, and
what a session adds to a fresh Python process that has imported ONNX Runtime.
"""

import argparse
import importlib.metadata
import json
import multiprocessing
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from peers import onnxruntime_session

SAMPLES = 4
ROUND_MS = 400
Arrays = dict[str, NDArray[Any]]


def peak_mib(process: int | str = "self") -> float:
    """Is 0 for a process that has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def save_with_constant_weights(source: Path, target: Path) -> None:
    model = onnx.load(source)
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [port for port in model.graph.input if port.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)  # Older files must list their weights.
    onnx.save(model, target)


def time_peer(model: Path, arrays: Arrays, threads: int, repeat: int) -> tuple[float, Arrays]:
    """Returns milliseconds and the outputs. The session ends here, or its threads would spin on."""
    session = onnxruntime_session(model, threads)
    feeds = [
        {port.name: np.asarray(arrays[port.name][index]) for port in session.get_inputs()}
        for index in range(SAMPLES)
    ]
    results = [session.run(None, feed) for feed in feeds]
    runs_ms = []
    for feed in feeds * repeat:
        start = time.perf_counter()
        session.run(None, feed)
        runs_ms.append(1000 * (time.perf_counter() - start))
    outputs = {
        port.name: np.stack([result[index] for result in results])
        for index, port in enumerate(session.get_outputs())
    }
    return statistics.median(runs_ms), outputs


def peer_peak_mib(model: Path, arrays: Arrays, threads: int) -> float:
    before = peak_mib()
    time_peer(model, arrays, threads, 1)
    return peak_mib() - before


def own_peak_mib(command: list[Any]) -> float:
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_mib(process.pid))
            time.sleep(0.005)
    return peak


def compare(folder: Path, options: argparse.Namespace, scratch: Path) -> tuple[float, str]:
    """Prints one row, and returns Assay's time over the peer's, and the machine."""
    model, samples, outputs = folder / "model.onnx", scratch / "in.npz", scratch / "out.npz"
    with np.load(folder / "check.npz") as archive:
        arrays = {name: archive[name][:SAMPLES] for name in archive}
    np.savez(samples, **arrays)
    peer_model = scratch / "peer.onnx"
    save_with_constant_weights(model, peer_model)
    trial_ms, expected = time_peer(peer_model, arrays, options.threads, 1)
    repeat = max(2, round(ROUND_MS / SAMPLES / trial_ms))
    command = [options.assay, "infer", model, "--samples", samples, "--outputs", outputs, "--json"]
    command += ["--threads", str(options.threads), "--repeat", str(repeat)]

    own_ms, peer_ms = [], []
    for _ in range(options.rounds):
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        own_ms.append(result["median_ms"])
        peer_ms.append(time_peer(peer_model, arrays, options.threads, repeat)[0])
    with np.load(outputs) as actual:
        errors = [
            np.linalg.norm(actual[name] - wanted) / np.linalg.norm(wanted)
            for name, wanted in expected.items()
        ]
    error = float(np.nan_to_num(errors, nan=np.inf).max())
    own, peer = statistics.median(own_ms), statistics.median(peer_ms)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        peer_mib = pool.apply(peer_peak_mib, (peer_model, arrays, options.threads))
    times = f"{own:10.3f}{peer:10.3f}{own / peer:8.2f}"
    peaks = f"{own_peak_mib(command):11.0f}{peer_mib:9.0f}"
    print(f"{folder.name:14}{times}{error:10.1e}{peaks}", flush=True)
    return own / peer, "{cpu}, {isa}, {threads} threads".format(**result["provenance"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("--only", help="comma-separated subfolders")
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    names = options.only.split(",") if options.only else None
    folders = names or sorted(file.parent.name for file in options.models.glob("*/model.onnx"))

    print("model           Assay ms    ORT ms   ratio     error  Assay MiB  ORT MiB")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [compare(options.models / name, options, Path(scratch)) for name in folders]
    mean = statistics.geometric_mean(ratio for ratio, _ in rows)
    version = importlib.metadata.version("onnxruntime")
    print(f"geometric mean {mean:.2f}; ONNX Runtime {version}; {rows[0][1]}")


if __name__ == "__main__":
    main()
