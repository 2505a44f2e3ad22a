"""Small models, and a folder to work in, for the tests of the Python package."""

import contextlib
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.helper import make_node as node

ROOT = Path(__file__).resolve().parents[2]
BUNDLED = ROOT / "datasets" / "fashion_cnn"
FLOAT = onnx.TensorProto.FLOAT
# Nothing is timed, so a plan depends only on the model and the samples.
REPEATABLE = {"cost": "bitops", "runtime": "assay"}


def normal(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def port(name, shape, element=FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def make_model(nodes, inputs, outputs, weights=None):
    constants = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "case", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def classifier(first_layer="hidden"):
    """From x, of 32 features, to y, of 8 classes."""
    return make_model(
        [
            node("MatMul", ["x", "w0"], ["a"], first_layer),
            node("Relu", ["a"], ["b"], "relu"),
            node("MatMul", ["b", "w1"], ["y"], "scores"),
        ],
        [port("x", ["batch", 32])],
        [port("y", ["batch", 8])],
        {"w0": normal(32, 64, seed=2) / 6, "w1": normal(64, 8, seed=3) / 8},
    )


def reference_session(model):
    """ONNX Runtime's, computing each node as the file has it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options)


def distance(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def command(*words):
    """Runs the package's own `assay` program."""
    return subprocess.run(
        [sys.executable, "-B", "-m", "assay", *map(str, words)], capture_output=True, text=True
    )


class Foreign:
    """Stands for a PyTorch tensor, which gives no array until it is detached."""

    def __init__(self, array, is_attached=True):
        self.array, self.is_attached = array, is_attached

    def detach(self):
        return Foreign(self.array, is_attached=False)

    def cpu(self):
        return self

    def __array__(self, dtype=None, copy=None):
        assert not self.is_attached
        return self.array


class Packed:
    """A tensor that has only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class FolderCase(unittest.TestCase):
    """Works in an empty folder, which has model.onnx and samples.npz."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(contextlib.chdir(self.folder))
        os.environ["ASSAY_CACHE_DIR"] = str(self.folder / "cache")
        self.model, self.x = classifier(), normal(96, 32)
        onnx.save(self.model, "model.onnx")
        np.savez("samples.npz", x=self.x)
