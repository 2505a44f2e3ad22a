"""Times a default search, and then one with another budget, beside an older command's search.

Each first search starts with an empty cache. Memory is the most that the command and its children
hold together, sampled 20 times a second. Generated encoders show what doubling the depth costs.
Run it on an idle machine: searches are too long to alternate.
"""

import argparse
import contextlib
import dataclasses
import hashlib
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from contest import MB, Case, cases, make_parser, print_headings, print_row
from make_encoder import make_encoder

SAMPLING_SECONDS = 0.05
SECOND_BUDGET = ["--max-loss", "0.05"]
# The aim is at most this many times the model's size, plus a fixed allowance.
MEMORY_COPIES = 4
MEMORY_ALLOWANCE_MB = 500


def childrens_peak_mb(finished: threading.Event) -> float:
    peak = 0
    while not finished.wait(SAMPLING_SECONDS):
        with contextlib.suppress(psutil.NoSuchProcess):
            children = psutil.Process().children(recursive=True)
            peak = max(peak, sum(child.memory_info().rss for child in children))
    return peak / MB


def measure(case: Case, cache: Path, flags: list[str]) -> tuple[float, float]:
    """Seconds, and peak MB."""
    finished = threading.Event()
    with ThreadPoolExecutor() as pool:
        peak = pool.submit(childrens_peak_mb, finished)
        try:
            _, seconds = case.search(cache, flags)
        finally:
            finished.set()
    return seconds, peak.result()


def time_baseline(case: Case, baseline: Path) -> float:
    """With no --runtime, which an older command may lack. The default is Assay's engine."""
    older = dataclasses.replace(case, assay=baseline, flags=[])
    digest = hashlib.sha256(baseline.read_bytes()).hexdigest()[:12]
    with tempfile.TemporaryDirectory() as cache:
        seconds, peak = case.kept(f"baseline-{digest}", lambda: measure(older, Path(cache), []))
    print_row(case.name, "baseline", f"{seconds:.1f}", "", "", f"{peak:.0f}", "", "", "")
    return float(seconds)


def time_searches(case: Case, runtimes: list[str], baseline: Path | None) -> dict[str, float]:
    """Returns each runtime's seconds for the first search."""
    before = time_baseline(case, baseline) if baseline else None
    allowed_mb = MEMORY_COPIES * case.model.stat().st_size / MB + MEMORY_ALLOWANCE_MB
    firsts = {}
    for runtime in runtimes:
        with tempfile.TemporaryDirectory() as cache:
            first, peak = measure(case, Path(cache), ["--runtime", runtime])
            second, _ = measure(case, Path(cache), ["--runtime", runtime, *SECOND_BUDGET])
        firsts[runtime] = first
        print_row(
            case.name,
            runtime,
            f"{first:.1f}",
            f"{first / before:.2f}" if before else "",
            f"{first / firsts['assay']:.2f}" if "assay" in firsts else "",
            f"{peak:.0f}",
            f"{allowed_mb:.0f}",
            f"{second:.1f}",
            f"{second / first:.2f}",
        )
    return firsts


def time_depths(options: argparse.Namespace, flags: list[str], runtimes: list[str]) -> None:
    times = []
    for depth in (options.depth, 2 * options.depth):
        folder = options.work / f"encoder-{depth}"
        make_encoder(folder, depth)
        times.append(time_searches(Case(folder, folder, options.assay, flags), runtimes, None))
    ratios = (f"{times[1][one] / times[0][one]:.2f}× with `--runtime {one}`" for one in runtimes)
    print(f"\nTwice the depth takes {', and '.join(ratios)}.")


def main() -> None:
    parser = make_parser(__doc__, "minilm,distilgpt2,resnet50,smollm")
    parser.add_argument("--baseline", type=Path, metavar="PATH", help="an older assay, timed once")
    parser.add_argument("--runtimes", default="assay,onnxruntime", help="comma-separated")
    parser.add_argument("--depth", type=int, default=6, help="the lesser depth, or 0 for neither")
    options, flags = parser.parse_known_args()
    runtimes = list(filter(None, options.runtimes.split(",")))
    times = "seconds", "over the baseline's", "over `assay`'s"
    memory = "peak MB", f"{MEMORY_COPIES}× the model and {MEMORY_ALLOWANCE_MB} MB"
    print_headings("model", "runtime", *times, *memory, "second budget, seconds", "over the first")
    for case in cases(options, flags):
        time_searches(case, runtimes, options.baseline)
    if options.depth and runtimes:
        time_depths(options, flags, runtimes)


if __name__ == "__main__":
    main()
