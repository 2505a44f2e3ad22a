"""Times the files that ONNX Runtime's own quantiser makes, in Assay and in ONNX Runtime by turns.

Each FOLDER holds model.onnx, samples.npz and check.npz. Every recipe has the quantiser's defaults
but for what its name says. The loss is the relative L2 error from the float model, on check.npz.
It needs the assay package, onnx and onnxruntime.
"""

import argparse
import functools
import logging
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from peers import Feed, onnxruntime_session, read_feeds

import assay

ROUNDS = 7
TURN_SECONDS = 0.3
# Long enough for the other's threads to stop spinning.
PAUSE_SECONDS = 0.15
SAMPLES = 16


def recipes(feeds: list[Feed]) -> dict[str, Callable[[Path, Path], None]]:
    from onnxruntime import quantization as tool

    class Reader(tool.CalibrationDataReader):
        def __init__(self) -> None:
            self.rest = iter(feeds)

        def get_next(self) -> Feed | None:
            return next(self.rest, None)

    def static(source: Path, target: Path, **options: Any) -> None:
        tool.quantize_static(source, target, Reader(), **options)

    unsigned = tool.QuantType.QUInt8
    return {
        "dynamic": tool.quantize_dynamic,
        "dynamic, unsigned weights": functools.partial(tool.quantize_dynamic, weight_type=unsigned),
        "QDQ": static,
        "QDQ, unsigned": functools.partial(static, activation_type=unsigned),
        "operators, unsigned": functools.partial(
            static, activation_type=unsigned, quant_format=tool.QuantFormat.QOperator
        ),
    }


def turn_ms(session: Any, feed: Feed) -> float:
    time.sleep(PAUSE_SECONDS)
    runs_ms: list[float] = []
    while sum(runs_ms) < 1000 * TURN_SECONDS:
        start = time.perf_counter()
        session.run(None, feed)
        runs_ms.append(1000 * (time.perf_counter() - start))
    return statistics.median(runs_ms)


def first_outputs(session: Any, feeds: list[Feed]) -> Any:
    return np.stack([session.run(None, feed)[0] for feed in feeds])


def compare(file: Path, feeds: list[Feed], exact: Any, threads: int) -> str:
    settings = assay.SessionOptions()
    settings.intra_op_num_threads = threads
    sessions = [assay.InferenceSession(file, settings), onnxruntime_session(file, threads)]
    errors = [np.linalg.norm(first_outputs(one, feeds) - exact) for one in sessions]
    rounds = [[turn_ms(one, feeds[0]) for one in sessions] for _ in range(ROUNDS)]
    ours, theirs = np.median(rounds, axis=0)
    ratio = statistics.median(own / other for own, other in rounds)
    losses = "".join(f"{error / np.linalg.norm(exact):10.2%}" for error in errors)
    return f"{ours:9.2f}{theirs:9.2f}{ratio:7.2f}{losses}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder for the quantised files")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print(f"{'':38} Assay ms   ORT ms  ratio  Assay loss  ORT loss")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in options.folders:
            source = folder / "model.onnx"
            model = onnx.load(source)
            feeds = read_feeds(model, folder / "check.npz")[:SAMPLES]
            exact = first_outputs(onnxruntime_session(source), feeds)
            made = recipes(read_feeds(model, folder / "samples.npz")[:SAMPLES])
            for number, (name, quantise) in enumerate(made.items()):
                file = (options.keep or Path(scratch)) / f"{folder.name}-{number}.onnx"
                if not file.exists():
                    quantise(source, file)
                row = compare(file, feeds, exact, options.threads)
                print(f"{folder.name:12}{name:26}{row}", flush=True)


if __name__ == "__main__":
    main()
