"""Each dialect's export, in the runtime that it is for."""

import os
import subprocess
import unittest

import numpy as np
import onnx
from cases import PlanCase, loss_between, make_model, node, normal, open_model, residual_network
from onnx import TensorProto, helper, numpy_helper

ALL_INT8 = ("--pin", "*=int8", "--max-loss", "0.2")
UNTIMED = ("--measure-with", "test -s {} && echo 1")
CONVOLUTIONS = ("stem", "depthwise", "pointwise", "head")


def kernels_in(result):
    return {one["name"]: one["runs_as"] for one in result["nodes"]}


class DialectsTest(PlanCase):
    def check_loss(self, result, runtime):
        """What was reported of the held-out samples is near what all of them lose."""
        self.assertLess(self.export_loss(runtime), 0.05)
        got, wanted = (np.array(self.outputs(one, runtime)) for one in (self.export, self.model))
        loss = loss_between(got - wanted.mean(axis=0), wanted - wanted.mean(axis=0))
        self.assertAlmostEqual(result["plan"]["loss"] / loss, 1, delta=0.5)
        self.assertEqual(result["runtime"]["name"], runtime)
        self.assertLess(result["plan"]["bytes"], result["plan"]["original_bytes"] / 2)

    def test_onnxruntime_runs_a_whole_region_in_integers(self):
        self.prepare(residual_network())
        result = self.plan(*ALL_INT8, "--save", "plan.json")
        self.check_loss(result, "onnxruntime")
        kernels = kernels_in(result)
        self.assertEqual({kernels[name] for name in CONVOLUTIONS}, {"QLinearConv"})
        self.assertEqual(kernels["relu"], 'fused into "stem"')
        self.assertEqual(kernels["residual"], "QLinearAdd")
        self.assertEqual(kernels["concat"], "QLinearConcat")
        self.assertEqual(kernels["hidden"], "QGemm")
        self.assertEqual(kernels["logits"], "MatMulIntegerToFloat")
        stem = result["nodes"][0]["candidates"]
        self.assertEqual({one["weight_bits"] for one in stem if one["scheme"] == "int8"}, {7, 8})

        # The saved plan, run in Assay, rounds wherever the export does.
        words = ["infer", "model.onnx", "--samples", "samples.npz", "--plan", "plan.json"]
        command = [os.environ["ASSAY_COMMAND"], *words, "--outputs", "out.npz"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        planned = np.load(self.folder / "out.npz")["y"]
        self.assertLess(loss_between(planned, self.outputs(self.export)), self.export_loss() / 2)

    def test_openvino_runs_every_convolution_in_integers(self):
        self.prepare(residual_network())
        result = self.plan(*ALL_INT8, "--runtime", "openvino")
        self.check_loss(result, "openvino")
        for name in CONVOLUTIONS:
            self.assertRegex(kernels_in(result)[name], "^Convolution in [ui]8")

    def test_no_sum_can_saturate_without_vnni(self):
        self.prepare(residual_network())
        for runtime in ("onnxruntime", "openvino"):
            self.plan(*ALL_INT8, "--runtime", runtime, "--cost", "bitops")
            weights = [numpy_helper.to_array(one) for one in self.export.graph.initializer]
            dense = [one for one in weights if one.ndim > 1 and one.shape[1] > 1]
            self.assertEqual(len(dense), 6)
            for one in dense:
                self.assertTrue(one.dtype == np.uint8 or np.abs(one).max() <= 64)
                self.assertTrue(one.dtype == np.int8 or runtime != "openvino")

    def test_tensorrt_gets_only_what_its_manual_allows(self):
        self.prepare(residual_network())
        self.plan(*ALL_INT8, "--runtime", "tensorrt", "--provider", "cpu", "--weight-bits", "7")
        self.assertLess(self.export_loss(), 0.05)
        graph = self.export.graph
        constants = {one.name: numpy_helper.to_array(one) for one in graph.initializer}
        makers = {name: one for one in graph.node for name in one.output}
        allowed = {one.op_type for one in self.model.graph.node} | {"Mul"}
        for one in graph.node:
            if one.op_type in ("QuantizeLinear", "DequantizeLinear"):
                scale, zero = (constants[name] for name in one.input[1:])
                self.assertTrue(zero.dtype == np.int8 and not zero.any() and (scale > 0).all())
                self.assertEqual(scale.ndim, 1 if one.input[0] in constants else 0)
                continue
            self.assertIn(one.op_type, allowed)
            sources = [makers[name].op_type if name in makers else "" for name in one.input]
            if one.op_type in ("Conv", "Gemm"):
                self.assertEqual(sources, ["DequantizeLinear"] * 2 + [""] * (len(sources) - 2))
            if one.name == "residual":
                self.assertEqual(sources, ["Conv", "DequantizeLinear"])

    def test_products_stay_in_integers_whatever_follows_them(self):
        weights = {"w": normal(64, 64, scale=0.2), "b": normal(64), "v": normal(64, 64, scale=0.2)}
        nodes = [
            node("MatMul", ["x", "w"], ["a"], "first"),
            node("Add", ["a", "b"], ["c"]),
            node("Relu", ["c"], ["d"]),
            node("MatMul", ["d", "v"], ["y"], "second"),
        ]
        self.prepare(make_model(nodes, weights, [1, 8, 64], opset=11))
        result = self.plan("--pin", "first=int8", "--pin", "second=dynamic", "--max-loss", "0.2")
        self.assertEqual(kernels_in(result)["first"], "MatMulIntegerToFloat")
        self.assertEqual(kernels_in(result)["second"], "DynamicQuantizeMatMul")
        self.assertEqual(self.export.opset_import[0].version, 11)
        self.check_loss(result, "onnxruntime")

    def test_one_loud_position_does_not_coarsen_the_others(self):
        loudness = np.ones((40, 1), np.float32)
        loudness[0] = 100
        weights = {"loudness": loudness, "w": normal(8, 16, 3, 2), "v": normal(3, 8)}
        nodes = [
            node("Mul", ["x", "loudness"], ["a"]),
            node("Conv", ["a", "w"], ["b"], "window", pads=[1, 0, 1, 1], strides=[1, 2]),
            node("MatMul", ["b", "v"], ["y"], "product"),
        ]
        for opset in (9, 17, 18):
            self.prepare(make_model(nodes, weights, [1, 16, 40, 6], opset))
            result = self.plan("--pin", "*=dynamic", "--cost", "bitops", "--save", "plan.json")
            labels = [one["label"] for n in result["nodes"] for one in n.get("candidates", [])]
            self.assertEqual(labels.count("dynamic (row scales)"), 2)
            # One scale for all would have steps nearly as large as these positions' values.
            got, wanted = (np.array(self.outputs(one)) for one in (self.export, self.model))
            self.assertLess(loss_between(got[..., 2:, :], wanted[..., 2:, :]), 0.05)

        words = ["infer", "model.onnx", "--samples", "samples.npz", "--plan", "plan.json"]
        command = [os.environ["ASSAY_COMMAND"], *words, "--outputs", "out.npz"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        planned = np.load(self.folder / "out.npz")["y"]
        self.assertLess(loss_between(planned, got), self.export_loss() / 2)

    def check_between_convolutions(self, nodes, weights, runtime, opset=17):
        """From a to b, with no timing."""
        weights = {"w": normal(8, 8, 1, 1), "v": normal(8, 8, 1, 1), **weights}
        nodes = [node("Conv", ["x", "w"], ["a"]), *nodes, node("Conv", ["b", "v"], ["y"])]
        self.prepare(make_model(nodes, weights, [1, 8, 6, 6], opset))
        self.plan(*ALL_INT8, *UNTIMED, "--runtime", runtime)
        self.assertLess(self.export_loss(runtime), 0.05)

    def test_nodes_that_a_runtime_gets_wrong_beside_integers_still_give_the_right_values(self):
        pool = {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1}
        given = {"scales": np.array([2, 2], "f"), "sizes": np.array([9, 12])}
        for runtime in ("onnxruntime", "openvino"):
            self.check_between_convolutions(
                [node("AveragePool", ["a"], ["b"], **pool)], {}, runtime
            )
        for inputs in (["a", "", "scales"], ["a", "", "", "sizes"]):
            resize = node("Resize", inputs, ["b"], axes=[2, 3], mode="linear")
            self.check_between_convolutions([resize], given, "onnxruntime", opset=18)

    def test_a_concat_that_is_an_output_and_feeds_a_layer(self):
        weights = {"w": normal(8, 8, 1, 1), "v": normal(8, 16, 1, 1)}
        nodes = [
            node("Conv", ["x", "w"], ["a"]),
            node("Concat", ["a", "x"], ["b"], axis=1),
            node("Conv", ["b", "v"], ["c"]),
            node("Concat", ["b", "c"], ["y"], axis=1),
        ]
        self.prepare(make_model(nodes, weights, [1, 8, 6, 6]))
        self.plan(*ALL_INT8, *UNTIMED)
        self.assertLess(self.export_loss(), 0.05)

    def test_a_default_can_be_overridden_though_every_weight_is_listed_beside_it(self):
        weights = {"w": normal(8, 8, 1, 1), "gain": np.ones(1, "f")}
        nodes = [
            node("Conv", ["x", "w"], ["a"], doc_string="kept"),
            node("Mul", ["a", "gain"], ["y"]),
        ]
        model = make_model(nodes, weights, [1, 8, 6, 6], opset=11)
        for name, array in weights.items():
            model.graph.input.append(helper.make_tensor_value_info(name, 1, array.shape))
        self.prepare(model)
        self.plan(*ALL_INT8, *UNTIMED)
        feed = {"x": self.samples[0], "gain": np.full(1, 3, "f")}
        got, wanted = (open_model(one, "onnxruntime")(feed) for one in (self.export, model))
        self.assertLess(loss_between(got, wanted), 0.05)
        self.assertIn("kept", [one.doc_string for one in self.export.graph.node])

    def test_a_float16_model_keeps_its_types(self):
        model = residual_network()
        weights = {w.name: numpy_helper.to_array(w).astype("f2") for w in model.graph.initializer}
        self.prepare(
            make_model(model.graph.node, weights, [1, 16, 12, 12], 17, TensorProto.FLOAT16)
        )
        self.plan(*ALL_INT8, "--pin", "pointwise=fp32")
        self.assertEqual(self.outputs(self.export)[0].dtype, np.float16)
        self.assertLess(self.export_loss(), 0.05)

    def test_with_no_room_to_gain_the_export_is_the_original_and_says_so(self):
        self.prepare(residual_network())
        result = self.plan("--max-loss", "1e-7")
        self.assertEqual(self.export, onnx.load(self.folder / "model.onnx"))
        self.assertEqual((result["plan"]["speedup"], result["plan"]["loss"]), (1, 0))
        self.assertRegex(result["plan"]["finding"], "stays as it is.*stands in the way")


if __name__ == "__main__":
    unittest.main()
