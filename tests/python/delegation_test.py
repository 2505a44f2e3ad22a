"""A model with an operator that Assay lacks is measured through a runtime that has it."""

import unittest

import numpy as np
import onnx
from onnx import helper
from peer import model_of, noise
from support import FolderCase, command, distance, node, reference_session

import assay


def network(middle, x):
    nodes = [
        node("MatMul", ["x", "w0"], ["a"], "first"),
        *middle,
        node("MatMul", ["b", "w1"], ["y"], "last"),
    ]
    weights = {"w0": noise(256, 64) / 16, "w1": noise(64, 128), "two": np.int64(2)}
    model = model_of(nodes, {"x": x}, ["y"], weights)
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    return model


# One has a weight, and one gives a shape that depends on its input's values.
LACKED = [
    node("Normalizer", ["a"], ["unit"], domain="ai.onnx.ml", norm="L2"),
    node("Trilu", ["unit", "two"], ["upper"], domain="com.microsoft"),
    node("ArgMax", ["x"], ["places"], axis=0, keepdims=0),
    node("Cast", ["places"], ["numbers"], to=onnx.TensorProto.FLOAT),
    node("Unique", ["numbers"], ["rows", "where", "counts"], domain="com.microsoft"),
    node("Size", ["counts"], ["kinds"]),
    node("Cast", ["kinds"], ["factor"], to=onnx.TensorProto.FLOAT),
    node("Mul", ["upper", "factor"], ["b"]),
]


class DelegationTest(FolderCase):
    def setUp(self):
        super().setUp()
        self.x = noise(48, 3, 256)
        self.x[::2, 0] = 4
        onnx.save(network(LACKED, self.x[0]), "model.onnx")
        np.savez("samples.npz", x=self.x)

    def loss_of(self, file):
        wanted, got = (
            np.stack([session.run(None, {"x": one})[0] for one in self.x])
            for session in map(reference_session, ["model.onnx", file])
        )
        return distance(got, wanted)

    def test_the_layers_on_both_sides_get_a_plan_whose_loss_is_true(self):
        options = {"samples": "samples.npz", "metric": "l2", "max_loss": 0.1}
        for cost in ["bitops", "time"]:
            plan = assay.precision("model.onnx", cost=cost, pin={"*st": "dynamic"}, **options)
            self.assertEqual(plan.runtime.name, "onnxruntime")
            self.assertRegex(" ".join(plan.notes), r"Normalizer.*ONNX Runtime ran that.*slower")
            plan.export("small.onnx")
            self.assertAlmostEqual(plan.plan.loss / self.loss_of("small.onnx"), 1, delta=0.25)
        compared = assay.compare("model.onnx", "small.onnx", samples="samples.npz", metric="l2")
        self.assertAlmostEqual(compared.loss / self.loss_of("small.onnx"), 1, delta=0.05)
        self.assertGreater(compared.layers[0].own_loss, 0)

    def test_a_plan_for_the_engine_is_refused_with_the_way_out(self):
        done = command("precision", "model.onnx", "--samples", "samples.npz", "--runtime", "assay")
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, r"ai.onnx.ml.Normalizer.*--runtime onnxruntime")

    def test_an_operator_that_nobody_has_is_named(self):
        unknown = [node("Secret", ["a"], ["b"], "middle", domain="own")]
        onnx.save(network(unknown, self.x[0]), "model.onnx")
        done = command("precision", "model.onnx", "--samples", "samples.npz")
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, r'"middle".*own.Secret.*ONNX Runtime cannot run it either')


if __name__ == "__main__":
    unittest.main()
