"""Small models, and ways to plan and run them, for the tests of this folder."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.helper import make_node as node

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "experiments" / "benchmarks"))
from peers import open_model as open_model  # noqa: E402

WORKER = ROOT / "resources" / "workers" / "worker.py"
random = np.random.default_rng(1)


def normal(*shape, scale=1.0):
    return (scale * random.standard_normal(shape)).astype(np.float32)


def make_model(nodes, weights, shape, opset=17, element=onnx.TensorProto.FLOAT, inputs=("x",)):
    """From inputs of one shape to the output y."""
    graph = helper.make_graph(
        nodes,
        "case",
        [helper.make_tensor_value_info(name, element, shape) for name in inputs],
        [onnx.ValueInfoProto(name="y")],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def residual_network():
    """Convolutions of each kind with an Add, a Concat and pools between them, then two Gemms."""
    same = {"pads": [1, 1, 1, 1]}
    weights = {
        "w0": normal(32, 16, 3, 3, scale=0.1),
        "b0": normal(32, scale=0.1),
        "w1": normal(32, 1, 3, 3, scale=0.3),
        "w2": normal(32, 32, 1, 1, scale=0.2),
        "w3": normal(32, 64, 3, 3, scale=0.05),
        "w4": normal(64, 32, scale=0.2),
        "b4": normal(64, scale=0.1),
        "w6": normal(32, 32, 1, 1, scale=0.2),
        "w5": normal(64, 10, scale=0.2),
    }
    nodes = [
        node("Conv", ["x", "w0", "b0"], ["a"], "stem", **same),
        node("Relu", ["a"], ["b"], "relu"),
        node("Conv", ["b", "w1"], ["c"], "depthwise", group=32, **same),
        node("Conv", ["c", "w2"], ["d"], "pointwise"),
        node("Add", ["d", "b"], ["e"], "residual"),
        node("Relu", ["e"], ["f"]),
        node("Conv", ["f", "w6"], ["n"], "mix"),
        node("Concat", ["n", "b"], ["g"], "concat", axis=1),
        node("MaxPool", ["g"], ["h"], "pool", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", ["h", "w3"], ["i"], "head", **same),
        node("GlobalAveragePool", ["i"], ["j"], "mean"),
        node("Flatten", ["j"], ["k"]),
        node("Gemm", ["k", "w4", "b4"], ["l"], "hidden", transB=1),
        node("Relu", ["l"], ["m"]),
        node("Gemm", ["m", "w5"], ["y"], "logits"),
    ]
    return make_model(nodes, weights, [1, 16, 12, 12])


def loss_between(got, wanted):
    got, wanted = np.asarray(got, float), np.asarray(wanted, float)
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


class PlanCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        os.environ["ASSAY_CACHE_DIR"] = str(self.folder)

    def prepare(self, model, count=48):
        self.model = model
        port = model.graph.input[0].type.tensor_type
        self.samples = random.uniform(-1, 1, [count, *(one.dim_value for one in port.shape.dim)])
        self.samples = self.samples.astype(helper.tensor_dtype_to_np_dtype(port.elem_type))
        onnx.save(model, self.folder / "model.onnx")
        np.savez(self.folder / "samples.npz", x=self.samples)

    def command(self, *flags):
        words = ["precision", "model.onnx", "--samples", "samples.npz", "--export", "export.onnx"]
        return [os.environ["ASSAY_COMMAND"], *words, "--json", *flags]

    def plan(self, *flags):
        done = subprocess.run(self.command(*flags), cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.export = onnx.load(self.folder / "export.onnx")
        onnx.checker.check_model(self.export, full_check=True)
        return json.loads(done.stdout)

    def outputs(self, model, runtime="onnxruntime"):
        run = open_model(model, runtime)
        return [run({"x": sample})[0] for sample in self.samples]

    def export_loss(self, runtime="onnxruntime"):
        return loss_between(self.outputs(self.export, runtime), self.outputs(self.model, runtime))
