"""What a call of assay.InferenceSession.run costs beyond the engine's own run.

    PYTHONPATH=build/python build/runtimes/bin/python experiments/benchmarks/session_calls.py \
        datasets/fashion_cnn/model.onnx

The two are timed by turns. It gives the difference of their least times, which other work on the
machine disturbs least, and the median difference within a turn, which one lucky run cannot move.
Inputs are zeros, with 1 for each open dimension.
"""

import argparse
import time

import numpy as np

import assay


def measure(model: str, threads: int, seconds: float) -> str:
    session = assay.InferenceSession(model, assay.SessionOptions(intra_op_num_threads=threads))
    feed = {
        port.name: np.zeros(
            [size if isinstance(size, int) else 1 for size in port.shape], port.dtype
        )
        for port in session.get_inputs()
    }
    turns = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        bare_us = 1e3 * session._usual.bare_run_ms(feed)
        start = time.perf_counter()
        session.run(None, feed)
        turns.append((bare_us, 1e6 * (time.perf_counter() - start)))
    bare, call = np.transpose(turns)
    input_kb = sum(array.nbytes for array in feed.values()) / 1e3
    figures = input_kb, bare.min(), call.min() - bare.min(), np.median(call - bare)
    return f"| {model} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the overhead of a call from Python.")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=5, help="for each model")
    options = parser.parse_args()
    print("| model | input kB | engine µs | more µs, least | more µs, median |")
    print("|---|---:|---:|---:|---:|")
    for model in options.models:
        print(measure(model, options.threads, options.seconds))


if __name__ == "__main__":
    main()
