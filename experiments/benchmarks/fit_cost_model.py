"""Fits the convolution cost model's constants to the tables of assay-bench-cost_model --csv."""

import argparse
import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

COUNTS = {
    "kResultCost": "result_vectors",
    "kCopyCost": "copied_vectors",
    "kPieceCost": "pieces",
    "kTransformCost": "transform_steps",
    "kFourierCost": "fourier_steps",
    "kStreamedByteCost": "streamed_bytes",
}
NAMES = [*COUNTS, "kWidenedStepCost", "kCallCost"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path, help="from a path without VNNI")
    rows = [
        row
        for table in parser.parse_args().tables
        for row in csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())
    ]

    def column(name: str) -> NDArray[np.float64]:
        return np.array([float(row[name]) for row in rows])

    counts = np.stack([column(name) for name in COUNTS.values()], axis=1)
    is_integer = np.array([row["precision"] != "fp32" for row in rows])
    products = column("product_steps")
    step_ms = 2 * column("lanes") * column("threads") / (column("compute_throughput") * 1e6)
    read_ms = column("weight_bytes") / (column("memory_bandwidth") * 1e6)
    measured_ms = column("time_ms")

    def log_ratios(constants: NDArray[np.float64]) -> NDArray[np.float64]:
        widened, call = constants[len(COUNTS) :]
        steps = (
            products * np.where(is_integer, widened, 1) + counts @ constants[: len(COUNTS)] + call
        )
        predicted_ms = np.linalg.norm([steps * step_ms, read_ms], ord=4, axis=0)
        return np.asarray(np.log(predicted_ms / measured_ms))

    start = np.append(np.ones(len(NAMES) - 1), 1e4)
    fit = least_squares(log_ratios, start, bounds=(0, np.inf), loss="soft_l1", x_scale=start)
    for name, value in zip(NAMES, fit.x, strict=True):
        if name != "kWidenedStepCost" or is_integer.any():
            print(f"{name} = {value:.2g}")
    print(f"median error over {len(rows)} times: {np.expm1(np.median(np.abs(fit.fun))):.0%}")


if __name__ == "__main__":
    main()
