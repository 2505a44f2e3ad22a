"""A file that is quantised already runs on integer kernels, and gives what ONNX Runtime gives."""

import itertools
import logging
import unittest

import numpy as np
import onnx
from onnxruntime import quantization
from peer import PeerCase, integers, model_of, noise
from support import REPEATABLE, distance, node, reference_session

import assay

QDQ, OPERATORS = quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator
SIGNED, UNSIGNED = quantization.QuantType.QInt8, quantization.QuantType.QUInt8
LAYERS = ["stem", "grouped", "depthwise", "inner", "head"]


def network(x):
    same = {"pads": [1, 1, 1, 1]}
    nodes = [
        node("Conv", ["x", "w0", "b0"], ["a"], "stem", **same),
        node("Relu", ["a"], ["b"]),
        node("MaxPool", ["b"], ["c"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", ["c", "w1"], ["d"], "grouped", group=2, **same),
        node("Add", ["d", "c"], ["e"]),
        node("Conv", ["e", "w2", "b0"], ["f"], "depthwise", group=8, **same),
        node("Sigmoid", ["f"], ["g"]),
        node("Concat", ["g", "e"], ["h"], axis=1),
        node("Flatten", ["h"], ["i"]),
        node("MatMul", ["i", "w3"], ["j"], "inner"),
        node("Add", ["j", "b3"], ["k"]),
        node("Gemm", ["k", "w4", "b4"], ["y"], "head", transB=1),
    ]
    # Off centre, so that unsigned weights get a zero point far from 128.
    shapes = [(8, 3, 3, 3), (8, 4, 3, 3), (8, 1, 3, 3), (256, 20), (10, 20)]
    weights = {f"w{i}": noise(*shape) / 6 + 0.1 for i, shape in enumerate(shapes)}
    model = model_of(
        nodes, {"x": x}, ["y"], weights | {"b0": noise(8), "b3": noise(20), "b4": noise(10)}
    )
    return onnx.shape_inference.infer_shapes(model)


class Reader(quantization.CalibrationDataReader):
    def __init__(self, samples):
        self.feeds = ({"x": one} for one in samples)

    def get_next(self):
        return next(self.feeds, None)


def between(value, rounded, scale, zero_point):
    """The nodes that round a value, and their weights."""
    names = [f"{rounded}_scale", f"{rounded}_zero"]
    nodes = [
        node("QuantizeLinear", [value, *names], [f"{rounded}_bytes"]),
        node("DequantizeLinear", [f"{rounded}_bytes", *names], [rounded]),
    ]
    return nodes, dict(zip(names, [np.float32(scale), zero_point], strict=True))


class QuantizedFilesTest(PeerCase):
    def setUp(self):
        super().setUp()
        logging.disable(logging.WARNING)
        self.x = noise(48, 1, 3, 8, 8)
        onnx.save(network(self.x[0]), "float.onnx")

    def outputs(self, session):
        return np.stack([session.run(None, {"x": one})[0] for one in self.x])

    def schemes(self, model):
        return {one.name: one.file_scheme for one in assay.inspect(model).nodes}

    def assert_runs_in(self, scheme, layers):
        """A sum that rounds the other way now and then is little beside the quantiser's loss."""
        exact, theirs = map(self.outputs, map(reference_session, ["float.onnx", "theirs.onnx"]))
        ours = self.outputs(assay.InferenceSession("theirs.onnx"))
        self.assertLess(distance(ours, theirs), distance(theirs, exact) / 4)
        compared = assay.compare(
            "float.onnx", "theirs.onnx", samples={"x": self.x[:4]}, runtime="assay"
        )
        in_integers = [
            one.count for one in compared.kernels if one.kernel.endswith(f" in {scheme}")
        ]
        self.assertEqual((sum(in_integers), list(compared.unfused)), (layers, []))

    def test_static_recipes(self):
        recipes = [
            (QDQ, SIGNED, SIGNED, True),
            (QDQ, UNSIGNED, UNSIGNED, False),
            (OPERATORS, UNSIGNED, UNSIGNED, True),
        ]
        for form, activations, weights, per_channel in recipes:
            with self.subTest(form=form, activations=activations):
                quantization.quantize_static(
                    "float.onnx",
                    "theirs.onnx",
                    Reader(self.x),
                    form,
                    per_channel=per_channel,
                    activation_type=activations,
                    weight_type=weights,
                )
                self.assert_runs_in("int8", len(LAYERS))

    def test_dynamic_recipes(self):
        for weights in [SIGNED, UNSIGNED]:
            with self.subTest(weights):
                quantization.quantize_dynamic(
                    "float.onnx", "theirs.onnx", weight_type=weights, reduce_range=weights == SIGNED
                )
                self.assert_runs_in("dynamic", len(LAYERS))

    def test_conversions_are_drawn_inside_the_nodes_that_they_serve(self):
        quantization.quantize_static("float.onnx", "theirs.onnx", Reader(self.x))
        nodes = assay.inspect("theirs.onnx").nodes
        boxes = [one for one in nodes if not one.folded and "fused_into" not in one]
        self.assertEqual([one.op for one in boxes if one.converts], ["QuantizeLinear"])
        schemes = {one.name: one.file_scheme for one in boxes}
        self.assertEqual([schemes[name] for name in LAYERS], ["int8"] * len(LAYERS))

    def test_a_plan_takes_the_float_layers_and_leaves_the_others_as_they_are(self):
        for form in [QDQ, OPERATORS]:
            unsigned = {"activation_type": UNSIGNED, "weight_type": UNSIGNED}
            quantization.quantize_static(
                "float.onnx", "theirs.onnx", Reader(self.x), form, ["Conv", "Add"], **unsigned
            )
            plan = assay.precision(
                "theirs.onnx", samples={"x": self.x}, max_loss=0.2, export="ours.onnx", **REPEATABLE
            )
            self.assertIn("inner", [one.name for one in plan.nodes if one.scheme != "fp32"])
            self.assertRegex(str(plan), r"stem\S* .* int8 +the file has it")
            wanted = self.outputs(reference_session("theirs.onnx"))
            for session in [
                reference_session("ours.onnx"),
                assay.InferenceSession("theirs.onnx", plan=plan),
            ]:
                self.assertLess(distance(self.outputs(session), wanted), 0.03)

    def test_a_clip_between_two_steps_comes_before_the_rounding(self):
        # Whole numbers and powers of two leave nothing to chance.
        before, first = between("x", "a", 0.25, np.int8(-3))
        after, second = between("c", "y", 4, np.uint8(9))
        x = np.round(8 * noise(1, 4, 5, 5)) / 4
        for low, high in [(0, 6), (-5, 1e9), (0, 1e9)]:
            nodes = [
                *before,
                node("DequantizeLinear", ["w", "step"], ["filters"]),
                node("Conv", ["a", "filters"], ["b"], "layer"),
                node("Clip", ["b", "low", "high"], ["c"]),
                *after,
            ]
            weights = {"w": integers(np.int8, 3, 4, 1, 1), "step": np.float32(1 / 32)}
            weights |= first | second | {"low": np.float32(low), "high": np.float32(high)}
            model = model_of(nodes, {"x": x}, ["y"], weights)
            self.assert_agrees(model, {"x": x})
            self.assertEqual(self.schemes(model)["layer"], "int8")

    def test_a_layer_with_float_weights_has_no_scheme_though_both_its_ends_are_rounded(self):
        before, first = between("x", "a", 0.25, np.int8(0))
        after, second = between("b", "c", 64, np.uint8(128))
        nodes = [
            *before,
            node("MatMul", ["a", "w"], ["b"], "layer"),
            *after,
            node("Reciprocal", ["c"], ["y"]),
        ]
        x = noise(3, 8)
        model = model_of(nodes, {"x": x}, ["y"], first | second | {"w": noise(8, 8)})
        self.assertIsNone(self.schemes(model)["layer"])
        # Every product rounds to 0, which has no sign.
        self.assertTrue(np.isposinf(assay.InferenceSession(model).run(None, {"x": x})[0]).all())

    def test_products_in_every_arrangement_of_their_weights(self):
        before, first = between("x", "a", 0.25, np.uint8(100))
        x = np.round(8 * noise(6, 6)) / 4
        for dtype, axis, transposed, trans_a, trans_b in itertools.product(
            [np.int8, np.uint8], [0, 1], [False, True], [0, 1], [0, 1]
        ):
            settings = {"transA": trans_a, "transB": trans_b, "alpha": 0.5, "beta": 3.0}
            nodes = [
                *before,
                node("DequantizeLinear", ["w", "steps", "zeros"], ["stored"], axis=axis),
                node("Transpose", ["stored"], ["turned"]),
                node(
                    "Gemm",
                    ["a", "turned" if transposed else "stored", "b"],
                    ["y"],
                    "layer",
                    **settings,
                ),
            ]
            weights = {"w": integers(dtype, 6, 6), "zeros": integers(dtype, 6), "b": noise(6)}
            model = model_of(nodes, {"x": x}, ["y"], weights | first | {"steps": 1 + noise(6) ** 2})
            self.assert_agrees(model, {"x": x})
            # Scales along the summed axis have no place in an integer kernel.
            by_output = (axis + transposed + trans_b) % 2 == 1
            self.assertEqual(self.schemes(model)["layer"], "int8" if by_output else None)

    def test_fused_products_and_attention(self):
        x, scales, zeros = noise(2, 5, 8), 1 + noise(24) ** 2, integers(np.uint8, 24)
        weights, bias = integers(np.uint8, 8, 24), noise(24)
        self.assert_node("DynamicQuantizeMatMul", [x, weights, scales / 500, zeros, bias])
        lengths, past = np.int32([7, 4]), noise(2, 2, 2, 2, 4)
        inputs = [integers(np.uint8, 2, 5, 8), weights, bias, np.float32(0.01), scales / 500]
        inputs += [lengths, np.uint8(120), zeros, past]
        for fed in [1, 4]:  # With a scale that varies, it is no layer with a plan.
            self.assert_node("QAttention", inputs, ["y", "present"], fed, num_heads=2)

    def test_quantised_embeddings(self):
        words, segments = np.int32([[1, 8, 3], [0, 2, 2]]), np.int32([[0, 0, 1], [0, 1, 1]])
        tables = [integers(np.uint8, *shape) for shape in [(9, 6), (4, 6), (2, 6), (6,), (6,)]]
        scales, zeros = (1 + noise(5) ** 2) / 100, integers(np.uint8, 5)
        inputs = [words, segments, *tables, np.int32([[1, 1, 0], [1, 1, 1]]), *scales, *zeros]
        self.assert_node("QEmbedLayerNormalization", inputs, ["y", "lengths"], fed=2)


if __name__ == "__main__":
    unittest.main()
