"""Checks what plans promise, on generated models whose inputs can be drawn without end.

Each model gets 16 to 64 samples, a budget and a metric. Its export is run in ONNX Runtime on 2,000
new inputs, where its loss should be within the budget and its bound, and its tail should hold.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from peers import open_model, part_loss

FRESH_INPUTS = 2000
LEAST_SHARE_HELD = 0.95

Array = NDArray[Any]
Random = np.random.Generator
Shape = tuple[int, ...]


def loudness(random: Random, shape: Shape, spread: float) -> Array:
    return np.exp(spread * random.standard_normal((shape[0], *[1] * (len(shape) - 1))))


INPUTS: dict[str, Callable[[Random, Shape], Array]] = {
    "normal": lambda random, shape: random.standard_normal(shape),
    "laplace": lambda random, shape: random.laplace(size=shape),
    "student3": lambda random, shape: random.standard_t(3, shape),
    "student5": lambda random, shape: random.standard_t(5, shape),
    "lognormal": lambda random, shape: random.lognormal(size=shape),
    "loud": lambda random, shape: random.standard_normal(shape) * loudness(random, shape, 0.7),
}


class Builder:
    """A random network from x to y."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.count = 0

    def constant(self, array: Array) -> str:
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return str(self.weights[-1].name)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        self.count += 1
        self.nodes.append(helper.make_node(op, inputs, [f"v{self.count}"], **attributes))
        return f"v{self.count}"

    def layer(self, value: str, inputs: int, outputs: int, is_image: bool) -> str:
        """Some have outlier channels, which their weights make up for, as in transformers."""
        gains = np.ones(inputs)
        if self.random.random() < 0.25:
            gains[self.random.integers(inputs, size=2)] = self.random.choice([10, 50, 300])
            spread = gains.reshape(-1, 1, 1) if is_image else gains
            value = self.add("Mul", value, self.constant(spread.astype(np.float32)))
        shape = (outputs, inputs, 3, 3) if is_image else (outputs, inputs)
        weights = self.random.standard_normal(shape) * (2 / np.prod(shape[1:])) ** 0.5
        weights /= gains.reshape(-1, 1, 1) if is_image else gains
        bias = 0.1 * self.random.standard_normal(outputs)
        operands = [value, *(self.constant(one.astype(np.float32)) for one in (weights, bias))]
        if is_image:
            return self.add("Conv", *operands, pads=[1] * 4)
        return self.add("Gemm", *operands, transB=1)

    def branch(self, value: str, width: int, is_image: bool, name: str) -> onnx.GraphProto:
        outer, self.nodes = self.nodes, []
        result = self.layer(value, width, width, is_image)
        inner, self.nodes = self.nodes, outer
        output = helper.make_tensor_value_info(result, onnx.TensorProto.FLOAT, None)
        return helper.make_graph(inner, name, [], [output])

    def block(self, value: str, width: int, is_image: bool, gate: str) -> str:
        kind = self.random.choice(["plain", "residual", "if"], p=[0.6, 0.25, 0.15])
        if kind == "if":
            sides = ("then_branch", "else_branch")
            branches = {side: self.branch(value, width, is_image, side) for side in sides}
            result = self.add("If", gate, **branches)
        else:
            result = self.layer(value, width, width, is_image)
        if kind == "residual":
            result = self.add("Add", result, value)
        return self.add(self.random.choice(["Relu", "Relu", "Tanh", "LeakyRelu"]), result)

    def model(self, shape: Shape, threshold: float) -> onnx.ModelProto:
        is_image, width = len(shape) == 4, shape[1]
        mean = self.add("ReduceMean", "x", keepdims=0)
        gate = self.add("Greater", mean, self.constant(np.array(threshold, np.float32)))
        value = "x"
        for _ in range(self.random.integers(1, 5)):
            value = self.block(value, width, is_image, gate)
        value = self.layer(value, width, self.random.choice([4, 10, width]), is_image)
        has_softmax = self.random.random() < 0.2
        self.nodes.append(
            helper.make_node("Softmax", [value], ["y"], axis=1)
            if has_softmax
            else helper.make_node("Identity", [value], ["y"])
        )
        ports = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, dimensions)
            for name, dimensions in (("x", shape), ("y", [None] * len(shape)))
        ]
        graph = helper.make_graph(self.nodes, "generated", ports[:1], ports[1:], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@dataclass
class Outcome:
    label: str
    budget: float
    loss: float  # On the fresh inputs.
    bound: float
    tail_holds: bool
    share: float  # Of the MACs, in 8 bits.


def check_generated(seed: int, assay: Path, flags: list[str], folder: Path) -> Outcome:
    random = np.random.default_rng(seed)
    kind = random.choice(list(INPUTS))
    shape = (1, 8, 8, 8) if random.random() < 0.2 else (1, int(random.choice([32, 64, 128])))
    count = int(random.integers(16, 65))
    budget, metric = random.choice([0.01, 0.02, 0.05]), random.choice(["auto", "l2"])
    channels = np.exp(random.choice([0, 0.5, 1]) * random.standard_normal(shape[1]))
    inputs = INPUTS[kind](random, (count + FRESH_INPUTS, *shape))
    inputs = (inputs * channels.reshape(-1, *[1] * (len(shape) - 2))).astype(np.float32)
    means = inputs.reshape(len(inputs), -1).mean(axis=1)
    model = Builder(random).model(shape, np.quantile(means, random.choice([0.5, 0.9])))
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "samples.npz", x=inputs[:count])

    command = [str(assay.resolve()), "precision", "model.onnx", "--samples", "samples.npz"]
    command += ["--cost", "bitops", "--export", "export.onnx", "--json"]
    command += ["--max-loss", str(budget), "--metric", metric, *flags]
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    plan = json.loads(printed)["plan"]

    runs = (open_model(one, "onnxruntime") for one in (onnx.load(folder / "export.onnx"), model))
    got, wanted = (np.array([run({"x": x})[0].ravel() for x in inputs[count:]]) for run in runs)
    each = np.array([part_loss([a], [b], "l2") for a, b in zip(got, wanted, strict=True)])
    return Outcome(
        f"seed {seed}: {count} {kind} samples, {metric}",
        budget,
        part_loss(list(got), list(wanted), metric),
        plan["loss_bound"],
        bool(np.mean(each > plan["tail"]["loss"]) <= plan["tail"]["share"]),
        plan["int8_mac_share"],
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Any other flag goes to assay precision."
    )
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    options, flags = parser.parse_known_args()
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ASSAY_CACHE_DIR"] = scratch
        for seed in range(options.first_seed, options.first_seed + options.models):
            outcomes.append(one := check_generated(seed, options.assay, flags, Path(scratch)))
            if one.loss > one.bound or not one.tail_holds:
                print(
                    f"{one.label}: loses {one.loss:.2%}, with a bound of {one.bound:.2%} and a "
                    f"budget of {one.budget:.0%}{'' if one.tail_holds else '; the tail fails'}",
                    flush=True,
                )
    kept = sum(one.loss <= one.budget for one in outcomes)
    tails = sum(one.tail_holds for one in outcomes)
    print(
        f"Of {len(outcomes)} models, {sum(one.bound > 0 for one in outcomes)} were quantised, with "
        f"{np.mean([one.share for one in outcomes]):.0%} of all models' MACs in 8 bits.\n"
        f"{kept} keep their budget, the worst at "
        f"{max(one.loss / one.budget for one in outcomes):.2f} of it; "
        f"{sum(one.loss <= one.bound for one in outcomes)} keep their bound; {tails} their tail."
    )
    return 0 if min(kept, tails) >= LEAST_SHARE_HELD * len(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
