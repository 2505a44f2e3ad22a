"""Times greedy generation in Assay's engine with 4-bit weights, beside llama.cpp, by turns.

FOLDER is a decoder with a key-value cache, as `make_exports.py MODELS smollm` writes it. GGUF is
the same model in Q4_0, as language_models.py leaves it. Assay's plan is the best in `w4` that is no
larger. Both are called from Python, and start with an empty cache.

LLAMA_PYTHON has llama-cpp-python. Build that for this CPU, with `pip install --no-binary
llama-cpp-python llama-cpp-python`: conda-forge's llama.cpp is many times slower.
"""

import argparse
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
from contest import cpu_name, print_row

import assay


def feed_of(token: int, length: int) -> dict[str, Any]:
    return {"input_ids": np.array([[token]]), "attention_mask": np.ones((1, length), np.int64)}


def ms_per_token_by_runs(session: assay.InferenceSession, tokens: int) -> float:
    """As a script for ONNX Runtime does it: the cache comes out and goes in again."""
    ports = [port for port in session.get_inputs() if port.name.startswith("past")]
    names = [port.name for port in ports]
    cache = [np.zeros([1, int(str(p.shape[1])), 0, int(str(p.shape[3]))], "f") for p in ports]
    token = 1
    start = time.perf_counter()
    for length in range(1, tokens + 1):
        feed = feed_of(token, length) | dict(zip(names, cache, strict=True))
        logits, *cache = session.run(None, feed)
        token = int(logits[0, -1].argmax())
    return 1000 * (time.perf_counter() - start) / tokens


def ms_per_token(session: assay.InferenceSession, tokens: int) -> float:
    sequence = session.start_sequence()
    token = 1
    start = time.perf_counter()
    for length in range(1, tokens + 1):
        (logits,) = sequence.run(None, feed_of(token, length))
        token = int(logits[0, -1].argmax())
    return 1000 * (time.perf_counter() - start) / tokens


def make_plan(options: argparse.Namespace) -> None:
    command = [options.assay, "precision", options.folder / "model.onnx", "--runtime", "assay"]
    command += ["--samples", options.folder / "samples" / "0.npz", "--schemes", "w4"]
    command += ["--max-size", str(options.gguf.stat().st_size), "--save", options.plan]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def compete(options: argparse.Namespace, threads: int) -> None:
    settings = assay.SessionOptions(intra_op_num_threads=threads)
    script = Path(__file__).with_name("llama_tokens.py")
    command = [options.llama_python, script, options.gguf, str(threads), str(options.tokens)]
    turns = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:
        assert peer.stdin is not None and peer.stdout is not None
        features = peer.stdout.readline().strip()
        for _ in range(options.turns):
            # A new session has seen no length. Its first two steps pack the weights and cut it.
            session = assay.InferenceSession(
                options.folder / "model.onnx", settings, plan=options.plan
            )
            start_ms = 2 * ms_per_token(session, 2)
            own = (
                ms_per_token(session, options.tokens),
                ms_per_token_by_runs(session, options.tokens),
            )
            print(file=peer.stdin, flush=True)
            theirs = float(peer.stdout.readline())
            turns.append((start_ms, *own, theirs, theirs / own[0]))
    medians = map(statistics.median, zip(*turns, strict=True))
    print_row(str(threads), *(f"{median:.2f}" for median in medians), features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("gguf", type=Path, metavar="GGUF")
    parser.add_argument("llama_python", type=Path, metavar="LLAMA_PYTHON")
    parser.add_argument("plan", type=Path, metavar="PLAN.json", help="is made if it is missing")
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    if not options.plan.exists():
        make_plan(options)
    print(f"{cpu_name()}: milliseconds for each of {options.tokens} tokens\n")
    print_row(
        "threads", "start", "a sequence", "plain runs", "llama.cpp", "lead", "llama.cpp's build"
    )
    for threads in (1, 2):
        compete(options, threads)


if __name__ == "__main__":
    main()
