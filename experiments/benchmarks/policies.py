"""Checks the S3-FIFO, W-TinyLFU and GDSF policies on traces, against libCacheSim and against LRU.

Their hits are set beside libCacheSim's. Other flags go to assay cache: with --model and --dim, the
best of the three is also set beside LRU at equal bytes, by the time that each spends compiling.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import libcachesim

PEERS = {"s3fifo": libcachesim.S3FIFO, "tinylfu": libcachesim.WTinyLFU, "gdsf": libcachesim.GDSF}
# Below 100 entries libCacheSim's W-TinyLFU has no window, and stores nothing.
CAPACITIES = "128,256,512,1024"
SHARES = (0.01, 0.05, 0.25)  # Of the bytes of all a trace's skeletons.
SPREAD = 0x9E3779B97F4A7C15  # As in hash_of_shape(), since W-TinyLFU counts keys by their hashes.


def study(options: argparse.Namespace, trace: Path, *flags: str) -> Any:
    command = [options.assay, "cache", trace, "--policy", ",".join(["lru", *PEERS]), "--json"]
    return json.loads(subprocess.check_output([*command, *flags]))


def peer_hits(trace: Path, policy: str, capacity: int) -> int:
    cache, request, hits = PEERS[policy](capacity, hashpower=12), libcachesim.Request(), 0
    request.obj_size = 1
    for row in trace.read_text().split()[1:]:
        key = 0
        for size in row.split(","):
            key = (key * SPREAD + int(size)) % 2**64
        request.obj_id = key
        hits += cache.get(request)
    return hits


def compare_hits(options: argparse.Namespace, trace: Path) -> None:
    runs = study(options, trace, "--capacity", CAPACITIES)["runs"]
    for policy in PEERS:
        extra = [
            run["hits"] - peer_hits(trace, policy, run["capacity"])
            for run in runs
            if run["policy"] == policy
        ]
        print(f"{trace.stem}: {policy} has {extra} more hits than libCacheSim at {CAPACITIES}")


def compare_builds(options: argparse.Namespace, trace: Path, flags: list[str]) -> None:
    flags = [*flags, "--run-seconds", "0", "--capacity"]
    total = study(options, trace, *flags, "1GiB")["lru_curve"]["capacities"][-1]
    runs = study(options, trace, *flags, ",".join(f"{total * s:.0f}B" for s in SHARES))["runs"]
    for lru in (run for run in runs if run["policy"] == "lru"):
        rivals = [r for r in runs if r["capacity"] == lru["capacity"] and r["policy"] in PEERS]
        best = min(rivals, key=lambda run: run["build_ms"])
        print(
            f"{trace.stem} in {lru['capacity'] / total:.0%}: LRU takes {lru['build_ms']:.0f} ms; "
            f"{best['policy']} saves {1 - best['build_ms'] / lru['build_ms']:.1%}, and no policy "
            f"could save over {1 - lru['skeletons']['least_build_ms'] / lru['build_ms']:.1%}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, nargs="+", metavar="TRACE.csv")
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    options, flags = parser.parse_known_args()
    for trace in options.traces:
        compare_hits(options, trace)
        if flags:
            compare_builds(options, trace, flags)


if __name__ == "__main__":
    main()
