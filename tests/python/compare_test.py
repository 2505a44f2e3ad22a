"""assay compare finds a layer that was spoilt, in files that other tools have made."""

import logging
import unittest

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from support import FolderCase, command, distance, make_model, node, normal, port, reference_session

import assay

LAYERS = {"first": "w0", "second": "w1", "third": "w2", "head": "w3"}


def network():
    same = {"pads": [1, 1, 1, 1]}
    nodes = [
        node("Conv", ["x", "w0"], ["a"], "first", **same),
        node("Relu", ["a"], ["b"], "relu"),
        node("Conv", ["b", "w1"], ["c"], "second", **same),
        node("Add", ["c", "b"], ["d"], "sum"),
        node("Conv", ["d", "w2"], ["e"], "third"),
        node("Relu", ["e"], ["f"], "relu2"),
        node("Flatten", ["f"], ["g"], "flat"),
        node("MatMul", ["g", "w3"], ["y"], "head"),
    ]
    weights = {
        "w0": normal(8, 3, 3, 3, seed=2) / 5,
        "w1": normal(8, 8, 3, 3, seed=3) / 8,
        "w2": normal(8, 8, 3, 3, seed=4) / 8,
        "w3": normal(128, 10, seed=5) / 11,
    }
    return make_model(nodes, [port("x", [1, 3, 6, 6])], [port("y", [1, 10])], weights)


def spoilt(model, weights):
    """A fifth of those weights become 0."""
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    (stored,) = (one for one in copy.graph.initializer if one.name == weights)
    values = numpy_helper.to_array(stored).copy()
    values.flat[::5] = 0
    stored.CopyFrom(numpy_helper.from_array(values, weights))
    return copy


def renamed(model):
    kept = {"x", "y", *(one.name for one in model.graph.initializer)}
    for place, one in enumerate(model.graph.node):
        one.name = f"n{place}"
        for names in (one.input, one.output):
            names[:] = [name if name in kept else f"t{name[::-1]}" for name in names]
    del model.graph.value_info[:]
    return model


class Reader(quantization.CalibrationDataReader):
    def __init__(self, samples):
        self.feeds = ({"x": one} for one in samples)

    def get_next(self):
        return next(self.feeds, None)


class CompareTest(FolderCase):
    def setUp(self):
        super().setUp()
        logging.disable(logging.WARNING)
        self.model, self.x = network(), normal(24, 1, 3, 6, 6)
        onnx.save(self.model, "model.onnx")
        np.savez("samples.npz", x=self.x)

    def converted(self, model, kind):
        if kind == "float16":
            return convert_float_to_float16(model, keep_io_types=True)
        onnx.save(model, "source.onnx")
        # Unsigned weights, whose sums no CPU saturates.
        unsigned = {"weight_type": quantization.QuantType.QUInt8}
        if kind == "dynamic":
            quantization.quantize_dynamic("source.onnx", "made.onnx", **unsigned)
        else:
            quantization.quantize_static(
                "source.onnx",
                "made.onnx",
                Reader(self.x),
                quantization.QuantFormat[kind],
                activation_type=quantization.QuantType.QUInt8,
                **unsigned,
            )
        return onnx.load("made.onnx")

    def compare(self, other, **options):
        return assay.compare("model.onnx", other, samples="samples.npz", **options)

    def test_a_spoilt_layer_is_ranked_first_in_every_kind_of_file(self):
        for kind in ["QDQ", "QOperator", "dynamic", "float16"]:
            for layer, weights in LAYERS.items():
                with self.subTest(kind=kind, layer=layer):
                    other = self.converted(spoilt(self.model, weights), kind)
                    first, second, *_ = self.compare(other, runtime="assay").layers
                    self.assertEqual(first.name, layer)
                    self.assertGreater(first.own_loss, 5 * second.own_loss)

    def test_layers_are_paired_in_order_where_no_name_is_kept(self):
        for kind in ["QDQ", "QOperator", "float16"]:
            with self.subTest(kind):
                other = renamed(self.converted(spoilt(self.model, "w2"), kind))
                self.assertEqual(self.compare(other, runtime="assay").layers[0].name, "third")

    def test_the_loss_is_the_one_that_the_runtime_gives(self):
        other = self.converted(self.model, "QOperator")
        result = self.compare(other, metric="l2")
        wanted, got = (
            np.array([session.run(None, {"x": one})[0] for one in self.x])
            for session in map(reference_session, [self.model, other])
        )
        self.assertAlmostEqual(result.loss, distance(got, wanted), delta=0.02 * result.loss)
        last = max(result.layers, key=lambda layer: layer.place)
        self.assertAlmostEqual(last.accumulated_loss, result.loss, delta=0.05 * result.loss)
        self.assertIn("QLinearConv", [one.kernel for one in result.kernels])
        self.assertEqual(list(result.unfused), [])

    def test_a_layer_whose_result_is_not_quantised_is_said_not_to_fuse(self):
        other = self.converted(self.model, "QDQ")
        (layer,) = (one for one in other.graph.node if one.name == "second")
        other.graph.node.insert(
            list(other.graph.node).index(layer) + 1, node("Elu", ["raw"], [layer.output[0]])
        )
        layer.output[0] = "raw"
        self.assertEqual(list(self.compare(other).unfused), ["second"])

    def test_an_overflow_of_float16_is_found(self):
        for stored in self.model.graph.initializer[:2]:
            stored.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(stored) * 1000, stored.name)
            )
        onnx.save(self.model, "model.onnx")
        result = self.compare(self.converted(self.model, "float16"), runtime="assay")
        self.assertEqual(result.layers[0].name, "second")

    def test_the_order_of_the_outputs_does_not_matter(self):
        self.model.graph.output.extend([port("b", [1, 8, 6, 6]), port("c", [1, 8, 6, 6])])
        onnx.save(self.model, "model.onnx")
        self.model.graph.output.reverse()
        self.assertEqual(self.compare(self.model).loss, 0)

    def test_a_folded_normalisation_is_no_error(self):
        statistics = {
            "gain": np.full(8, 3, "f"),
            "zeros": np.zeros(8, "f"),
            "ones": np.ones(8, "f"),
        }
        self.model.graph.initializer.extend(
            numpy_helper.from_array(one, name) for name, one in statistics.items()
        )
        norm = node("BatchNormalization", ["a", "gain", "zeros", "zeros", "ones"], ["normal"])
        self.model.graph.node.insert(1, norm)
        self.model.graph.node[2].input[0] = "normal"
        onnx.save(self.model, "model.onnx")
        folded = network()
        stored = folded.graph.initializer[0]
        stored.CopyFrom(numpy_helper.from_array(3 * numpy_helper.to_array(stored), stored.name))
        self.assertLess(self.compare(folded, runtime="assay").layers[0].own_loss, 1e-4)

    def test_a_limit_on_the_loss_is_a_gate(self):
        onnx.save(spoilt(self.model, "w1"), "other.onnx")
        words = ["--samples", "samples.npz", "--runtime", "assay", "--max-loss", "0.05"]
        self.assertEqual(command("compare", "model.onnx", "model.onnx", *words).returncode, 0)
        done = command("compare", "model.onnx", "other.onnx", *words)
        self.assertEqual(done.returncode, 1)
        self.assertIn('"second" has the largest error', done.stdout)
        self.assertIn("over the limit", done.stderr)

    def test_a_model_with_other_outputs_is_refused(self):
        self.model.graph.output.append(port("g", [1, 128]))
        with self.assertRaisesRegex(assay.InputError, "its outputs are y, g"):
            self.compare(self.model)


if __name__ == "__main__":
    unittest.main()
