"""Prints how many milliseconds ONNX Runtime takes for one run of a model.

It is meant for: assay precision MODEL --samples S --measure-with 'python time_onnxruntime.py {}'

The inputs are the first sample of --samples. Without that they are zeros, and 1 stands for each
open dimension, which suits only models whose work does not depend on their inputs.
"""

import argparse
import os
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FEWEST_RUNS = 7
WARMING_SHARE = 0.25
NUMPY_NAMES = {"float": "float32", "double": "float64"}


def make_input(port: Any, samples: Path | None) -> NDArray[Any]:
    element = port.type.removeprefix("tensor(").removesuffix(")")
    dtype = np.dtype(NUMPY_NAMES.get(element, element))
    if samples is None:
        return np.zeros([size if isinstance(size, int) else 1 for size in port.shape], dtype)
    stored = np.load(samples)
    array = stored if isinstance(stored, np.ndarray) else stored[port.name]
    return np.array(array[:1] if array.ndim == len(port.shape) else array[0], dtype)


def first_file(path: str) -> Path:
    if not Path(path).is_dir():
        return Path(path)
    files = [file for file in Path(path).iterdir() if file.suffix.lower() in {".npz", ".npy"}]
    if not files:
        raise argparse.ArgumentTypeError(f"{path} has no arrays; for images, leave --samples out")
    return min(files)


def time_runs(session: Any, inputs: dict[str, NDArray[Any]], seconds: float) -> list[float]:
    runs: list[float] = []
    end = time.perf_counter() + seconds
    while len(runs) < FEWEST_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        session.run(None, inputs)
        runs.append(1000 * (time.perf_counter() - start))
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--samples", type=first_file, help="an .npz or .npy file, or their folder")
    parser.add_argument("--threads", type=int, default=0, help="default: all cores")
    parser.add_argument("--seconds", type=float, default=0.5, help="how long to time for")
    options = parser.parse_args()

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    settings.log_severity_level = 3
    session = onnxruntime.InferenceSession(options.model, settings, ["CPUExecutionProvider"])
    inputs = {port.name: make_input(port, options.samples) for port in session.get_inputs()}
    time_runs(session, inputs, WARMING_SHARE * options.seconds)
    print(statistics.median(time_runs(session, inputs, options.seconds)))


if __name__ == "__main__":
    main()
