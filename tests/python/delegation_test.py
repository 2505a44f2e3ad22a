"""A model with an operator that Assay lacks is measured through a runtime that has it."""

import unittest

import numpy as np
import onnx
from onnx import helper
from peer import integers, model_of, noise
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

    def test_a_lacked_operator_may_give_float16_from_integers(self):
        lookup = {"domain": "com.microsoft", "bits": 8, "block_size": 32}
        nodes = [
            node("GatherBlockQuantized", ["table", "x", "scales"], ["rows"], **lookup),
            node("MatMul", ["rows", "w"], ["y"], "last"),
        ]
        weights = {
            "table": integers(np.uint8, 100, 64),
            "scales": np.full((100, 2), 0.01, np.float16),
            "w": (noise(64, 128) / 8).astype(np.float16),
        }
        self.x = np.arange(96).reshape(32, 3)
        onnx.save(model_of(nodes, {"x": self.x[0]}, ["y"], weights), "model.onnx")
        pinned = {"pin": {"last": "dynamic"}, "cost": "bitops", "export": "small.onnx"}
        assay.precision("model.onnx", samples={"x": self.x}, **pinned)
        self.assertLess(self.loss_of("small.onnx"), 0.03)

    def test_a_lacked_operator_with_a_subgraph_is_named(self):
        body = helper.make_graph([], "body", [], [])
        onnx.save(
            network([node("Search", ["a"], ["b"], domain="own", body=body)], self.x[0]),
            "model.onnx",
        )
        done = command("precision", "model.onnx", "--samples", "samples.npz")
        self.assertEqual(done.returncode, 2)
        self.assertIn("does not support: own.Search", done.stderr)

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
