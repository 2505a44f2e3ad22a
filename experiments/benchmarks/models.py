"""Times whole models in Assay's fp32 and in ONNX Runtime, by turns in one run.

Each subfolder of MODELS holds model.onnx and check.npz. ONNX Runtime has all its optimisations on.
Both sides report the median over a round's warm runs, and the table has the median round.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

SAMPLES = 4
ROUND_MS = 400
Arrays = dict[str, NDArray[Any]]


def open_session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    settings.log_severity_level = 3
    return onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])


def time_peer(model: Path, arrays: Arrays, threads: int, repeat: int) -> tuple[float, Arrays]:
    """Returns milliseconds and the outputs. The session ends here, or its threads would spin on."""
    session = open_session(model, threads)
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


def compare(folder: Path, options: argparse.Namespace, scratch: Path) -> tuple[float, str]:
    """Prints one row, and returns Assay's time over the peer's, and the machine."""
    model, samples, outputs = folder / "model.onnx", scratch / "in.npz", scratch / "out.npz"
    with np.load(folder / "check.npz") as archive:
        arrays = {name: archive[name][:SAMPLES] for name in archive}
    np.savez(samples, **arrays)
    trial_ms, expected = time_peer(model, arrays, options.threads, 1)
    repeat = max(2, round(ROUND_MS / SAMPLES / trial_ms))
    command = [options.assay, "infer", model, "--samples", samples, "--outputs", outputs, "--json"]
    command += ["--threads", str(options.threads), "--repeat", str(repeat)]

    own_ms, peer_ms = [], []
    for _ in range(options.rounds):
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        own_ms.append(result["median_ms"])
        peer_ms.append(time_peer(model, arrays, options.threads, repeat)[0])
    with np.load(outputs) as actual:
        error = max(
            float(np.linalg.norm(actual[name] - wanted) / np.linalg.norm(wanted))
            for name, wanted in expected.items()
        )
    own, peer = statistics.median(own_ms), statistics.median(peer_ms)
    print(f"{folder.name:14}{own:10.3f}{peer:10.3f}{own / peer:8.2f}{error:10.1e}", flush=True)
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

    print("model           Assay ms    ORT ms   ratio     error")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [compare(options.models / name, options, Path(scratch)) for name in folders]
    mean = statistics.geometric_mean(ratio for ratio, _ in rows)
    print(f"geometric mean {mean:.2f}; ONNX Runtime {onnxruntime.__version__}; {rows[0][1]}")


if __name__ == "__main__":
    main()
