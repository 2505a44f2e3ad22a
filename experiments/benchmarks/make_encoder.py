"""Generates a transformer encoder of any depth, with seeded weights and samples."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# MiniLM's sizes.
WIDTH = 384
HEADS = 12
HIDDEN = 4 * WIDTH
TOKENS = 64
SAMPLES = 64
OPSET = 20  # The first with Gelu.
IR_VERSION = 9
# With branches as large as what they join, a random encoder soon makes all of its tokens alike.
BRANCH_GAIN = 0.5


class Builder:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, values: Any, dtype: type = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def linear(self, x: str, inputs: int, outputs: int, gain: float = 1) -> str:
        weights = self.random.normal(0, gain / math.sqrt(inputs), (inputs, outputs))
        product = self.node("MatMul", x, self.constant(weights))
        return self.node("Add", product, self.constant(self.random.normal(0, 0.02, outputs)))

    def heads(self, x: str, order: list[int]) -> str:
        shape = self.constant([1, TOKENS, HEADS, -1], np.int64)
        split = self.node("Reshape", self.linear(x, WIDTH, WIDTH), shape)
        return self.node("Transpose", split, perm=order)

    def attention(self, x: str) -> str:
        scores = self.node("MatMul", self.heads(x, [0, 2, 1, 3]), self.heads(x, [0, 2, 3, 1]))
        scaled = self.node("Mul", scores, self.constant(math.sqrt(HEADS / WIDTH)))
        mixed = self.node("MatMul", self.node("Softmax", scaled), self.heads(x, [0, 2, 1, 3]))
        joined = self.node("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.node("Reshape", joined, self.constant([1, TOKENS, WIDTH], np.int64))

    def add_and_normalise(self, x: str, branch: str, inputs: int) -> str:
        total = self.node("Add", x, self.linear(branch, inputs, WIDTH, BRANCH_GAIN))
        scale, shift = (self.constant(self.random.normal(mean, 0.1, WIDTH)) for mean in (1, 0))
        return self.node("LayerNormalization", total, scale, shift)

    def block(self, x: str) -> str:
        x = self.add_and_normalise(x, self.attention(x), WIDTH)
        return self.add_and_normalise(x, self.node("Gelu", self.linear(x, WIDTH, HIDDEN)), HIDDEN)


def make_encoder(folder: Path, depth: int) -> None:
    """Writes model.onnx and samples.npz. A deeper model starts with a shallower one's blocks."""
    builder, shape = Builder(), (1, TOKENS, WIDTH)
    samples = builder.random.standard_normal((SAMPLES, *shape), np.float32)
    last = "x"
    for _ in range(depth):
        last = builder.block(last)
    x, y = (
        helper.make_tensor_value_info(one, onnx.TensorProto.FLOAT, shape) for one in ("x", last)
    )
    graph = helper.make_graph(builder.nodes, "encoder", [x], [y], builder.constants)
    opsets = [helper.make_opsetid("", OPSET)]
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "samples.npz", x=samples)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    onnx.save(model, folder / "model.onnx")
