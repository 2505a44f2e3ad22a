"""Operators that ONNX's older test data lacks give what ONNX Runtime gives."""

import itertools
import sys
import unittest

import numpy as np
import onnx
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper
from peer import BOOL, INT64, PeerCase, integers, model_of, noise
from support import (
    BUNDLED,
    REPEATABLE,
    ROOT,
    FolderCase,
    distance,
    node,
    onnxruntime,
    port,
    reference_session,
)

import assay

sys.path.insert(0, str(ROOT / "experiments" / "benchmarks"))
import node_cases


class NodeCasesTest(unittest.TestCase):
    def test_no_case_of_the_onnx_package_is_wrong_and_more_pass_than_in_the_peer(self):
        found = node_cases.verdicts()
        self.assertEqual([name for name, pair in found.items() if pair[0] == "wrong"], [])
        ours, theirs = zip(*found.values(), strict=True)
        self.assertGreaterEqual(ours.count("passed"), theirs.count("passed"))


class FusedOperatorsTest(PeerCase):
    def test_layers_and_activations(self):
        image, filters = noise(2, 4, 6, 6), noise(8, 4, 3, 3)
        for activation, parameters in [("Relu", {}), ("Clip", {"activation_params": [-1.0, 2.0]})]:
            inputs = [image, filters, noise(8), noise(2, 8, 4, 4)]
            self.assert_node("FusedConv", inputs, activation=activation, **parameters)
        inputs = [noise(3, 5), noise(4, 5), noise(4)]
        self.assert_node(
            "FusedGemm", inputs, transB=1, activation="LeakyRelu", activation_alpha=0.3
        )
        self.assert_node(
            "FusedMatMul", [noise(2, 5, 3), noise(2, 4, 5)], fed=2, transA=1, transB=1, alpha=0.5
        )
        self.assert_node(
            "FusedMatMul", [noise(3, 2, 5), noise(5, 2, 4)], transBatchA=1, transBatchB=1
        )
        for op in ["Gelu", "QuickGelu", "FastGelu"]:
            self.assert_node(op, [noise(3, 8)])
        for op in ["BiasGelu", "FastGelu"]:
            self.assert_node(op, [noise(3, 8), noise(8)])

    def test_normalisations(self):
        x, skip, outputs = noise(2, 3, 8), noise(2, 3, 8), ["y", "", "", "sum"]
        self.assert_node(
            "SkipLayerNormalization", [x, skip, noise(8), noise(8), noise(8)], outputs, 2
        )
        self.assert_node(
            "SkipSimplifiedLayerNormalization", [x, skip, noise(8), noise(8)], outputs, 2
        )
        self.assert_node("SimplifiedLayerNormalization", [x, noise(8)], domain="", epsilon=0.1)
        ids, mask = np.int32([[4, 1, 0], [2, 2, 3]]), np.int32([[1, 1, 0], [1, 1, 1]])
        tables = [noise(5, 8), noise(6, 8), noise(2, 8), noise(8), noise(8)]
        self.assert_node(
            "EmbedLayerNormalization", [ids, ids % 2, *tables, mask], ["y", "lengths"], 2
        )

    def test_attention_with_its_projections(self):
        layer = [noise(2, 4, 8), noise(8, 24) / 3, noise(24)]
        flags = np.int32([[1, 1, 0, 1], [1, 0, 0, 0]])
        for mask in [
            None,
            np.int32([3, 4]),
            np.int32([3, 4, 1, 0]),
            flags,
            np.tile(flags[:, None], [1, 4, 1]),
        ]:
            self.assert_node("Attention", [*layer, mask], num_heads=2)
        self.assert_node(
            "Attention", [*layer, None, None, noise(1, 2, 4, 4)], num_heads=2, scale=0.2
        )
        self.assert_node(
            "Attention",
            [*layer, None, noise(2, 2, 2, 3, 4)],
            ["y", "present"],
            num_heads=2,
            unidirectional=1,
        )
        self.assert_node("Attention", layer, num_heads=2, qkv_hidden_sizes=[6, 6, 12])

    def test_multi_head_attention(self):
        parts = [noise(2, 3, 8), noise(2, 5, 8), noise(2, 5, 12)]
        self.assert_node(
            "MultiHeadAttention", [*parts, noise(28), np.int32([2, 5])], fed=3, num_heads=2
        )
        self.assert_node(
            "MultiHeadAttention",
            [parts[0], noise(2, 2, 5, 4), noise(2, 2, 5, 4)],
            fed=3,
            num_heads=2,
        )
        inputs = [
            *(noise(2, 3, 8) for _ in range(3)),
            None,
            None,
            noise(2, 1, 3, 7),
            noise(2, 2, 4, 4),
            noise(2, 2, 4, 4),
        ]
        self.assert_node(
            "MultiHeadAttention", inputs, ["y", "keys", "values"], 3, num_heads=2, unidirectional=1
        )

    def test_group_query_attention_for_a_prompt_and_for_later_tokens(self):
        angles = noise(16, 8)
        tables = [np.cos(angles), np.sin(angles)]
        heads = {"num_heads": 4, "kv_num_heads": 2}
        extras = [
            {},
            {"local_window_size": 2, "softcap": 3.0},
            {"do_rotary": 1},
            {"do_rotary": 1, "rotary_interleaved": 1},
        ]
        steps = [(4, 0, [3, 3]), (1, 5, [5, 2]), (1, 9, [4, 2]), (3, 2, [4])]
        for (tokens, past, lengths), extra in itertools.product(steps, extras):
            batch = len(lengths)
            fresh = [noise(batch, tokens, width) for width in (64, 32, 32)]
            cache = [noise(batch, 2, past, 16) for _ in range(2)]
            sizes = [np.int32(lengths), np.int32(max(lengths) + 1)]
            for parts in [fresh, [np.concatenate(fresh, -1), None, None]]:
                inputs = [*parts, *cache, *sizes, *(tables if "do_rotary" in extra else [])]
                self.assert_node(
                    "GroupQueryAttention", inputs, ["y", "keys", "values"], 7, **heads, **extra
                )

    def test_rotary_embedding(self):
        tables = [noise(9, 2), noise(9, 2)]
        self.assert_node("RotaryEmbedding", [noise(2, 3, 8), np.int64([4]), *tables], fed=2)
        places = np.int64([[0, 5, 2], [8, 1, 1]])
        self.assert_node(
            "RotaryEmbedding",
            [noise(2, 2, 3, 6), places, *tables],
            interleaved=1,
            num_heads=2,
            rotary_embedding_dim=4,
        )

    def test_blocked_weights(self):
        for bits, zeros in itertools.product([4, 8], ["none", "packed"]):
            packed = integers(np.uint8, 6, 3, 2 * bits)
            points = integers(np.uint8, 6, (3 * bits + 7) // 8) if zeros == "packed" else None
            inputs = [noise(2, 5, 40), packed, noise(6, 3), points, None, noise(6)]
            sizes = {"K": 40, "N": 6, "bits": bits, "block_size": 16}
            feed = {"x0": inputs[0]}
            # With 8 bits ONNX Runtime has no exact kernel, so the formula is the reference.
            codes = np.unpackbits(packed, -1, bitorder="little").reshape(
                6, 3, 16, bits
            ) @ 2 ** np.arange(bits)
            if bits == 4:
                self.assert_node("MatMulNBits", inputs, **sizes)
                continue
            weights = (codes - (128 if points is None else points[..., None])) * inputs[2][
                ..., None
            ]
            names = ["x0", "b", "s", "" if points is None else "z", "", "c"]
            given = {name: one for name, one in zip(names[1:], inputs[1:], strict=True) if name}
            model = model_of(
                [node("MatMulNBits", names, ["y"], domain="com.microsoft", **sizes)],
                feed,
                ["y"],
                given,
            )
            wanted = inputs[0] @ weights.reshape(6, 48)[:, :40].T + inputs[5]
            self.assertLess(
                distance(assay.InferenceSession(model).run(None, feed)[0], wanted), 1e-6
            )

    def test_quantised_forms(self):
        def scaled(*shape):
            return [integers(np.uint8, *shape), np.float32(0.02), np.uint8(120)]

        result = [np.float32(0.03), np.uint8(100)]
        for op in ["QLinearAdd", "QLinearMul"]:
            self.assert_node(op, [*scaled(2, 3, 4), *scaled(3, 1), *result], steps=1)
        for op in ["QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"]:
            self.assert_node(op, [*scaled(2, 3, 4, 4), *result], steps=1)
        self.assert_node(
            "QLinearAveragePool", [*scaled(1, 2, 4, 4), *result], steps=1, kernel_shape=[2, 2]
        )
        for opset in [11, 13]:
            self.assert_node(
                "QLinearSoftmax",
                [*scaled(2, 3, 4), np.float32(1 / 256), np.uint8(0)],
                steps=1,
                axis=1,
                opset=opset,
            )
        self.assert_node(
            "QLinearConcat", [*result, *scaled(2, 3), *scaled(2, 5)], fed=3, steps=1, axis=1
        )
        # Unsigned weights, whose sums no CPU saturates.
        a, b, bias = scaled(3, 20), scaled(20, 6), np.int32([900, -700, 0, 1, 2, 3])
        self.assert_node(
            "QGemm", [*a, *b, bias, np.float32(0.1), np.uint8(128)], steps=1, alpha=0.5
        )
        self.assert_node("QGemm", [*a, *scaled(6, 20), bias], transB=1)
        scales = np.abs(noise(6))
        self.assert_node("MatMulIntegerToFloat", [a[0], b[0], a[1], scales, a[2], b[2], noise(6)])
        self.assert_node("DynamicQuantizeMatMul", [noise(2, 3, 20), b[0], scales, b[2], noise(6)])
        filters = [integers(np.uint8, 6, 3, 3, 3), scales / 300, np.full(6, 128, np.uint8)]
        self.assert_node(
            "QLinearConv",
            [*scaled(1, 3, 6, 6), *filters, *result, bias],
            steps=1,
            domain="",
            pads=[1] * 4,
        )

    def test_a_model_that_the_peer_has_optimised_runs_and_exports(self):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = "fused.onnx"
        onnxruntime.InferenceSession(str(BUNDLED / "model.onnx"), options)
        model = onnx.load("fused.onnx")
        self.assertIn("FusedConv", {one.op_type for one in model.graph.node})
        images = np.load(BUNDLED / "samples.npz")["image"][:64]
        self.assert_agrees(model, {"image": images[0]})
        plan = assay.precision("fused.onnx", samples={"image": images}, **REPEATABLE)
        plan.export("small.onnx")
        self.assertGreater(plan.plan.speedup, 1)
        (wanted,), (got,) = (
            reference_session(name).run(None, {"image": images[:, 0]})
            for name in ["fused.onnx", "small.onnx"]
        )
        self.assertLess(distance(got, wanted), 0.02)


def counted_loop(count, condition):
    """Each pass multiplies by a matrix, gives its sum, and goes on while that is under a limit."""
    body = helper.make_graph(
        [
            node("MatMul", ["state", "w"], ["product"], "inner"),
            node("Cast", ["pass"], ["number"], to=TensorProto.FLOAT),
            node("Add", ["product", "number"], ["next"]),
            node("ReduceL1", ["next"], ["size"], keepdims=0),
            node("Less", ["size", "limit"], ["again"]),
        ],
        "body",
        [port("pass", [], INT64), port("go", [], BOOL), port("state", [2, 4])],
        [port("again", [], BOOL), port("next", [2, 4]), port("next_copy", [2, 4])],
    )
    body.node.append(node("Neg", ["next"], ["next_copy"]))
    return node("Loop", [count, condition, "x"], ["last", "all"], body=body)


class LoopsTest(PeerCase):
    def test_a_loop_ends_by_its_count_or_by_its_condition(self):
        feed = {"x": noise(2, 4), "count": np.array(0), "limit": np.array(0, "f")}
        weights = {"w": np.eye(4, dtype="f") + noise(4, 4) / 100, "yes": True}
        model = model_of([counted_loop("count", "yes")], feed, ["last", "all"], weights)
        for count, limit in [(0, 1), (3, 1e9), (300, 1e30), (50, 200), (50, 900), (50, 0)]:
            with self.subTest(count=count, limit=limit):
                self.assert_agrees(
                    model, {**feed, "count": np.array(count), "limit": np.array(limit, "f")}
                )

    def test_a_loop_that_is_given_no_condition_heeds_its_bodys(self):
        feed = {"x": noise(2, 4)}
        weights = {"w": np.eye(4, dtype="f"), "count": np.int64(50), "limit": np.float32(200)}
        self.assert_agrees(
            model_of([counted_loop("count", "")], feed, ["last", "all"], weights), feed
        )

    def test_each_pass_draws_other_numbers(self):
        nodes = [
            node("RandomNormal", [], ["draw"], shape=[4], seed=3.0),
            node("Identity", ["go"], ["again"]),
        ]
        ports = [port("pass", [], INT64), port("go", [], BOOL)]
        body = helper.make_graph(nodes, "body", ports, [port("again", [], BOOL), port("draw", [4])])
        feed = {"count": np.array(3)}
        model = model_of([node("Loop", ["count", ""], ["y"], body=body)], feed, ["y"])
        self.assertEqual(len(np.unique(assay.InferenceSession(model).run(None, feed)[0])), 12)

    def test_a_loop_that_never_ends_is_refused(self):
        ports = [port("pass", [], INT64), port("go", [], BOOL), port("state", [1])]
        copies = [node("Identity", ["go"], ["again"]), node("Identity", ["state"], ["next"])]
        body = helper.make_graph(
            copies, "body", ports, [port("again", [], BOOL), port("next", [1])]
        )
        feed = {"x": noise(1)}
        model = model_of(
            [node("Loop", ["", "yes", "x"], ["y"], body=body)], feed, ["y"], {"yes": True}
        )
        with self.assertRaisesRegex(assay.InputError, r"\(Loop\).*not supported"):
            assay.InferenceSession(model).run(None, feed)

    def test_a_scan_takes_any_axes_and_directions(self):
        body = helper.make_graph(
            [node("Add", ["sum", "a"], ["next"]), node("Mul", ["next", "b"], ["product"])],
            "body",
            [port("sum", [2, 3]), port("a", [2, 3]), port("b", [2, 3])],
            [port("next", [2, 3]), port("product", [2, 3])],
        )
        feed = {"start": noise(2, 3), "first": noise(2, 40, 3), "second": noise(2, 3, 40)}
        settings = {
            "scan_input_axes": [1, -1],
            "scan_input_directions": [0, 1],
            "scan_output_axes": [2],
            "scan_output_directions": [1],
        }
        scan = node("Scan", list(feed), ["last", "all"], body=body, num_scan_inputs=2, **settings)
        self.assert_agrees(model_of([scan], feed, ["last", "all"]), feed)

    def test_a_sequence_grows_through_the_stages_of_a_loop(self):
        listed = helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, None)
        longer = helper.make_tensor_sequence_value_info("longer", TensorProto.FLOAT, None)
        body = helper.make_graph(
            [
                node("SequenceAt", ["rows", "pass"], ["row"]),
                node("Greater", ["row", "zero"], ["positive"]),
                node("Compress", ["row", "positive"], ["kept"]),
                node("SequenceInsert", ["list", "kept"], ["longer"]),
                node("Identity", ["go"], ["again"]),
            ],
            "body",
            [port("pass", [], INT64), port("go", [], BOOL), listed],
            [port("again", [], BOOL), longer],
        )
        nodes = [
            node("SplitToSequence", ["x"], ["rows"], keepdims=0),
            node("SequenceLength", ["rows"], ["count"]),
            node("SequenceEmpty", [], ["empty"]),
            node("Loop", ["count", "", "empty"], ["full"], body=body),
            node("SequenceErase", ["full"], ["most"]),
            node("ConcatFromSequence", ["most"], ["y"], axis=0),
        ]
        model = model_of(nodes, {"x": noise(5, 7)}, ["y"], {"zero": np.float32(0)})
        session, peer = assay.InferenceSession(model), reference_session(model)
        for feed in [{"x": noise(5, 7)} for _ in range(8)]:
            assert_array_equal(session.run(None, feed)[0], peer.run(None, feed)[0])

    def looped_layer(self):
        """How often the layer runs depends on the sample, and its input grows in each pass."""
        nodes = [
            node("MatMul", ["input", "first"], ["x"], "before"),
            counted_loop("count", "yes"),
            node("MatMul", ["last", "second"], ["y"], "after"),
        ]
        weights = {
            "first": noise(512, 4) / 20,
            "second": noise(4, 8),
            "w": 2 * np.linalg.qr(noise(4, 4))[0],
            "yes": True,
            "limit": np.float32(1e9),
        }
        samples = {"input": noise(96, 2, 512), "count": 2 + np.arange(96) % 3}
        first = {name: np.asarray(array[0]) for name, array in samples.items()}
        return model_of(nodes, first, ["y"], weights), samples

    def test_a_layer_in_a_loop_has_a_range_for_all_passes_and_exports(self):
        model, samples = self.looped_layer()
        feeds = [
            {name: np.asarray(one[i]) for name, one in samples.items()} for i in range(0, 96, 2)
        ]

        def outputs(session):
            return np.stack([session.run(None, feed)[0] for feed in feeds])

        wanted = outputs(reference_session(model))
        weights = {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
        first_peak = np.abs(samples["input"] @ weights["first"]).max()
        pinned = {"samples": samples, "pin": {"inner": "int8"}, "metric": "l2"}
        for runtime, cost in [("assay", "bitops"), ("onnxruntime", "time")]:
            plan = assay.precision(model, cost=cost, runtime=runtime, **pinned)
            (inner,) = (one for one in plan.nodes if one.name == "inner")
            self.assertEqual(inner.scheme, "int8")
            self.assertGreater(inner.rounding.input_histogram.high, 4 * first_peak)
            plan.export("small.onnx")
            (loop,) = (one for one in onnx.load("small.onnx").graph.node if one.op_type == "Loop")
            self.assertIn("MatMulInteger", {one.op_type for one in loop.attribute[0].g.node})
            for session in [
                reference_session("small.onnx"),
                assay.InferenceSession(model, plan=plan),
            ]:
                self.assertAlmostEqual(
                    distance(outputs(session), wanted) / plan.plan.loss, 1, delta=0.3
                )

    def test_a_layer_whose_input_gains_an_axis_in_each_pass_is_measured(self):
        nodes = [
            node("MatMul", ["row", "w"], ["product"], "inner"),
            node("Unsqueeze", ["product", "zero"], ["deeper"]),
            node("Identity", ["go"], ["again"]),
        ]
        inputs = [port("pass", [], INT64), port("go", [], BOOL), port("row", None)]
        body = helper.make_graph(
            nodes, "body", inputs, [port("again", [], BOOL), port("deeper", None)]
        )
        weights = {"w": noise(32, 32) / 6, "count": np.int64(3), "yes": True, "zero": [0]}
        samples = noise(48, 32)
        loop = node("Loop", ["count", "yes", "x"], ["y"], body=body)
        model = model_of([loop], {"x": samples[0]}, ["y"], weights)
        plan = assay.precision(model, samples={"x": samples}, pin={"inner": "int8"}, **REPEATABLE)
        self.assertTrue(1e-3 < plan.plan.loss < 0.1, plan.plan.loss)

    def test_a_layer_whose_input_lengthens_in_each_pass_is_quantised(self):
        body = helper.make_graph(
            [
                node("Conv", ["row", "w"], ["filtered"], "inner", pads=[1, 1]),
                node("Slice", ["filtered", "zero", "one", "two"], ["newest"]),
                node("Concat", ["newest", "row"], ["longer"], axis=2),
                node("Identity", ["go"], ["again"]),
            ],
            "body",
            [port("pass", [], INT64), port("go", [], BOOL), port("row", None)],
            [port("again", [], BOOL), port("longer", None)],
        )
        weights = {"w": noise(16, 16, 3) / 6, "count": np.int64(40), "yes": True}
        weights |= {"zero": [0], "one": [1], "two": [2]}
        samples = noise(48, 1, 16, 3)
        loop = node("Loop", ["count", "yes", "x"], ["y"], body=body)
        model = model_of([loop], {"x": samples[0]}, ["y"], weights)
        plan = assay.precision(
            model, samples={"x": samples}, pin={"inner": "int8"}, export="small.onnx", **REPEATABLE
        )
        (wanted,), (got,) = (
            reference_session(one).run(None, {"x": samples[1]}) for one in [model, "small.onnx"]
        )
        self.assertLess(1e-4, distance(got, wanted))
        compared = assay.compare(model, "small.onnx", samples={"x": samples[:4]}, runtime="assay")
        self.assertEqual(compared.layers[0].op, "Loop")
        self.assertLess(distance(got, wanted), 3 * plan.plan.loss)


def function(name, inputs, outputs, nodes, **more):
    domains = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)]
    return helper.make_function("own", name, inputs, outputs, nodes, domains, **more)


class FunctionsTest(PeerCase):
    def layered_model(self, feed):
        leaky = node("LeakyRelu", ["product"], ["out"])
        leaky.attribute.append(
            helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT, ref_attr_name="slope")
        )
        nodes = [node("Gemm", ["in", "w", "b"], ["product"], "dense"), leaky]
        layer = function(
            "Layer",
            ["in", "w", "b"],
            ["out"],
            nodes,
            attribute_protos=[helper.make_attribute("slope", 0.5)],
        )
        calls = [
            node("Layer", ["in", "w"], ["product"], "one", domain="own"),
            node("Layer", ["product", "w", "b"], ["out"], "two", domain="own", slope=0.125),
        ]
        block = function("Block", ["in", "w", "b"], ["out"], calls)
        other = function("Block", ["in"], ["out"], [node("Neg", ["in"], ["out"])], overload="plain")
        nodes = [
            node("Block", ["x", "w", "b"], ["h"], "block", domain="own"),
            node("Block", ["h"], ["y"], domain="own", overload="plain"),
        ]
        weights = {"w": noise(32, 32) / 6, "b": noise(32)}
        return model_of(nodes, feed, ["y"], weights, functions=[layer, block, other])

    def test_calls_take_their_own_attributes_defaults_and_overloads(self):
        feed = {"x": noise(3, 32)}
        self.assert_agrees(self.layered_model(feed), feed)

    def test_each_call_of_a_layer_has_a_plan_of_its_own(self):
        samples = noise(64, 3, 32)
        model = self.layered_model({"x": samples[0]})
        plan = assay.precision(model, samples={"x": samples}, max_loss=0.1, **REPEATABLE)
        quantised = {one.name for one in plan.nodes if one.scheme != "fp32"}
        self.assertLessEqual({"block/one/dense", "block/two/dense"}, quantised)
        plan.export("small.onnx")
        (wanted,), (got,) = (
            reference_session(one).run(None, {"x": samples[1]}) for one in [model, "small.onnx"]
        )
        self.assertLess(distance(got, wanted), 0.1)

    def test_functions_without_end_are_refused(self):
        def calling(name, other, times):
            names = ["in", *(f"t{step}" for step in range(times - 1)), "out"]
            calls = [node(other, [a], [b], domain="own") for a, b in itertools.pairwise(names)]
            return function(name, ["in"], ["out"], calls)

        doubling = [calling(f"f{depth}", f"f{depth + 1}", 2) for depth in range(50)]
        for functions, cause in [([calling("f0", "f0", 1)], "calls itself"), (doubling, "past")]:
            model = model_of(
                [node("f0", ["x"], ["y"], domain="own")],
                {"x": noise(1)},
                ["y"],
                functions=functions,
            )
            with self.assertRaisesRegex(assay.InputError, cause):
                assay.InferenceSession(model)


class RandomTest(FolderCase):
    def draws(self, op, given, **attributes):
        feed = {"x": np.float32(given)}
        session = assay.InferenceSession(
            model_of([node(op, ["x"], ["y"], **attributes)], feed, ["y"])
        )
        return [session.run(None, feed)[0] for _ in range(2)]

    def test_draws_have_their_distribution_and_differ_between_runs(self):
        many = np.zeros(40_000)
        cases = [
            ("RandomNormalLike", many, {"mean": 2.0, "scale": 3.0}, 2, 3),
            ("RandomUniformLike", many, {"low": -1.0, "high": 5.0}, 2, 3**0.5),
            ("Bernoulli", many + 0.2, {}, 0.2, 0.4),
            ("Multinomial", np.log([[2, 0.0001, 8]]), {"sample_size": 40_000}, 1.6, 0.8),
        ]
        for op, given, attributes, mean, deviation in cases:
            with self.subTest(op):
                first, second = self.draws(op, given, seed=5.0, **attributes)
                assert_allclose(
                    [first.mean(), first.std()], [mean, deviation], atol=0.02 * deviation
                )
                self.assertFalse(np.array_equal(first, second))
                assert_array_equal(self.draws(op, given, seed=5.0, **attributes)[0], first)

    def test_a_study_sees_the_same_noise_in_every_run(self):
        nodes = [
            node("MatMul", ["x", "w"], ["h"], "layer"),
            node("RandomNormalLike", ["h"], ["hiss"]),
            node("Add", ["h", "hiss"], ["y"]),
        ]
        samples = noise(64, 1, 32)
        model = model_of(nodes, {"x": samples[0]}, ["y"], {"w": noise(32, 16)})
        plan = assay.precision(model, samples={"x": samples}, **REPEATABLE)
        self.assertGreater(plan.plan.speedup, 1)


class SamplingTest(PeerCase):
    def test_grids_that_reach_outside_the_image(self):
        inputs = [noise(2, 3, 5, 4), 2 * noise(2, 6, 7, 2)]
        for mode, edge, corners in itertools.product(
            ["linear", "nearest", "cubic"], ["zeros", "border", "reflection"], [0, 1]
        ):
            self.assert_node(
                "GridSample",
                inputs,
                fed=2,
                domain="",
                mode=mode,
                padding_mode=edge,
                align_corners=corners,
            )

    def test_regions_that_reach_outside_the_image(self):
        corners = 6 * noise(9, 2) + 8
        boxes = np.hstack([corners, corners + 9 * np.abs(noise(9, 2))])
        inputs = [noise(2, 3, 10, 12), boxes, np.arange(9) % 2]
        for mode, ratio, shift in itertools.product(
            ["avg", "max"], [0, 2], ["half_pixel", "output_half_pixel"]
        ):
            settings = {
                "mode": mode,
                "sampling_ratio": ratio,
                "coordinate_transformation_mode": shift,
            }
            self.assert_node(
                "RoiAlign",
                inputs,
                fed=3,
                domain="",
                output_height=3,
                output_width=2,
                spatial_scale=0.5,
                **settings,
            )


if __name__ == "__main__":
    unittest.main()
