"""Counts the evaluations that Assay's L-BFGS and SciPy's need on the smooth problems of files.

    python experiments/benchmarks/lbfgs.py build/bin/assay FILE_OR_FOLDER...

SciPy gets the same scaled columns, start, budget and test for convergence. It runs twice: with its
default memory, and with Assay's.
"""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, optimize, sparse, special

BUDGET = 5000
TOLERANCE = 1e-6
RIDGE = {"least-squares": 0.0, "logistic": 1e-3}
CURVATURE = {"least-squares": 1.0, "logistic": 0.25}
MEMORIES = (10, 30)
# Assay also counts the half pass that finds the columns' norms, which SciPy is given.
SCALING_PASSES = 0.5


class Converged(Exception):
    """Ends SciPy's run at the first evaluation that passes the test."""


def read_problem(path: Path) -> tuple[Any, Any]:
    if path.suffix == ".mtx":
        data = sparse.csr_array(io.mmread(path), dtype=float)
        return data, data @ np.ones(data.shape[1])
    lines = [line.partition("#")[0].split() for line in path.read_text().splitlines()]
    lines = [line for line in lines if line]
    entries = [(row, *pair.split(":")) for row, line in enumerate(lines) for pair in line[1:]]
    rows, columns, values = np.array(entries, dtype=float).T
    labels = np.array([float(line[0]) for line in lines])
    if len(set(labels)) != 2 or columns.min() < 1:
        sys.exit(f"{path}: this comparison needs two classes, and columns that count from 1")
    shape = (len(lines), int(columns.max()))
    data = sparse.csr_array((values, (rows.astype(int), columns.astype(int) - 1)), shape=shape)
    return data, np.where(labels == labels.max(), 1.0, -1.0)


def scipy_evaluations(data: Any, targets: Any, objective: str, memory: int) -> int | None:
    ridge = RIDGE[objective]
    diagonal = CURVATURE[objective] * data.power(2).mean(axis=0) + ridge
    scales = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    transposed = data.T.tocsr()
    norms: list[float] = []

    def evaluate(position: Any) -> tuple[float, Any]:
        weights = scales * position
        predictions = data @ weights
        if objective == "logistic":
            losses = np.logaddexp(0, -targets * predictions)
            slopes = -targets * special.expit(-targets * predictions)
        else:
            slopes = predictions - targets
            losses = slopes**2 / 2
        gradient = scales * (transposed @ slopes / len(targets) + ridge * weights)
        norms.append(float(np.linalg.norm(gradient)))
        if norms[-1] <= TOLERANCE * norms[0]:
            raise Converged
        return losses.mean() + ridge * weights @ weights / 2, gradient

    options = {"maxcor": memory, "maxfun": BUDGET, "maxiter": BUDGET, "ftol": 0, "gtol": 0}
    try:
        optimize.minimize(evaluate, 0 * scales, jac=True, method="L-BFGS-B", options=options)
    except Converged:
        return len(norms)
    return None


def assay_evaluations(assay: str, path: Path, objective: str) -> int | None:
    flags = ["--objective", objective, "--algorithm", "lbfgs", "--json"]
    output = subprocess.check_output([assay, "optimize", str(path), *flags])
    run = json.loads(output)["runs"][0]
    return round(run["passes"] - SCALING_PASSES) if run["converged"] else None


def problems_in(paths: list[Path]) -> Iterator[tuple[Path, str]]:
    for given in paths:
        for path in sorted(given.iterdir()) if given.is_dir() else [given]:
            if path.suffix in (".mtx", ".libsvm"):
                yield path, "least-squares"
            if path.suffix == ".libsvm":
                yield path, "logistic"


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    ratios: dict[int, list[float]] = {memory: [] for memory in MEMORIES}
    print(f"{'':38}{'Assay':>10}" + "".join(f"{f'SciPy {memory}':>10}" for memory in MEMORIES))
    for path, objective in problems_in([Path(name) for name in sys.argv[2:]]):
        ours = assay_evaluations(sys.argv[1], path, objective)
        data, targets = read_problem(path)
        theirs = [scipy_evaluations(data, targets, objective, memory) for memory in MEMORIES]
        counts = "".join(f"{count or '-':>10}" for count in [ours, *theirs])
        print(f"{path.name:24}{objective:14}{counts}")
        for memory, count in zip(MEMORIES, theirs, strict=True):
            if count:
                ratios[memory].append((ours or 2 * BUDGET) / count)
    for memory, values in ratios.items():
        print(
            f"Over SciPy with {memory} pairs, on the {len(values)} problems that it solves: "
            f"geometric mean {statistics.geometric_mean(values):.3f}, worst {max(values):.3f}"
        )


if __name__ == "__main__":
    main()
