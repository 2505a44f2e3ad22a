"""Builds small models, and holds Assay's results on them to ONNX Runtime's."""

import itertools

import numpy as np
import onnx
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper
from support import FolderCase, node, normal, port, reference_session

import assay

INT64, BOOL = TensorProto.INT64, TensorProto.BOOL
SEEDS = itertools.count(1)


def noise(*shape):
    return normal(*shape, seed=next(SEEDS))


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(next(SEEDS)).integers(limits.min, limits.max, shape, dtype)


def model_of(nodes, feed, outputs, weights=None, opset=21, functions=()):
    inputs = [
        port(name, array.shape, helper.np_dtype_to_tensor_dtype(array.dtype))
        for name, array in feed.items()
    ]
    constants = [numpy_helper.from_array(np.asarray(a), n) for n, a in (weights or {}).items()]
    ports = [onnx.ValueInfoProto(name=name) for name in outputs if name]
    domains = [("", opset), ("com.microsoft", 1), ("own", 1)]
    return helper.make_model(
        helper.make_graph(nodes, "case", inputs, ports, constants),
        opset_imports=[helper.make_opsetid(*domain) for domain in domains],
        functions=functions,
        ir_version=10,
    )


class PeerCase(FolderCase):
    def assert_agrees(self, model, feed, steps=0):
        """Quantised results may differ by `steps`, where a value is all but halfway."""
        wanted = reference_session(model).run(None, feed)
        got = assay.InferenceSession(model).run(None, feed)
        for one, other in zip(got, wanted, strict=True):
            self.assertEqual((one.shape, one.dtype), (other.shape, other.dtype))
            scale = np.abs(other).max(initial=0) if other.dtype.kind == "f" else 0
            assert_allclose(one.astype(float), other.astype(float), 0, steps + 1e-5 * scale)

    def assert_node(self, op, inputs, outputs=("y",), fed=1, steps=0, **attributes):
        """The first `fed` inputs vary, and the others are weights. None leaves one out."""
        names = ["" if array is None else f"x{place}" for place, array in enumerate(inputs)]
        given = [(name, np.asarray(one)) for name, one in zip(names, inputs, strict=True) if name]
        attributes.setdefault("domain", "com.microsoft")
        nodes = [node(op, names, list(outputs), **attributes)]
        feed = dict(given[:fed])
        with self.subTest(op, **attributes):
            self.assert_agrees(model_of(nodes, feed, outputs, dict(given[fed:])), feed, steps)
