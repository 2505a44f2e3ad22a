"""InferenceSession does what ONNX Runtime's does."""

import gc
import json
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from numpy.testing import assert_allclose, assert_array_equal
from support import (
    BUNDLED,
    REPEATABLE,
    FolderCase,
    Foreign,
    Packed,
    classifier,
    distance,
    make_model,
    node,
    normal,
    onnxruntime,
    port,
    reference_session,
)

import assay


def described(ports):
    return [(one.name, one.shape, one.type) for one in ports]


def with_gain():
    """y = x * gain, where gain is an input that has a default."""
    return make_model(
        [node("Mul", ["x", "gain"], ["y"])],
        [port("x", [None, 3]), port("gain", [1])],
        [port("y", [None, 3])],
        {"gain": np.float32([2])},
    )


class SessionTest(FolderCase):
    def test_a_script_needs_only_another_import(self):
        def script(ort):
            ort.set_default_logger_severity(3)
            options = ort.SessionOptions()
            options.intra_op_num_threads = 1
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
            options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
            session = ort.InferenceSession(
                str(BUNDLED / "model.onnx"),
                sess_options=options,
                providers=["CPUExecutionProvider"],
            )
            images = np.load(BUNDLED / "samples.npz")["image"][:5, 0]
            names = [output.name for output in session.get_outputs()]
            (logits,) = session.run(names, {session.get_inputs()[0].name: images}, ort.RunOptions())
            ports = described(session.get_inputs() + session.get_outputs())
            return logits, ports, session.get_providers(), ort.get_device()

        got, wanted = script(assay), script(onnxruntime)
        assert_allclose(got[0], wanted[0], atol=1e-4, strict=True)
        self.assertEqual(got[1:], wanted[1:])

    def test_a_model_is_a_path_or_bytes_or_a_proto(self):
        (wanted,) = reference_session(self.model).run(None, {"x": self.x})
        content = self.model.SerializeToString()
        for model in ("model.onnx", self.folder / "model.onnx", content, self.model):
            assert_allclose(
                assay.InferenceSession(model).run(None, {"x": self.x})[0], wanted, atol=1e-5
            )

    def test_metadata_is_the_files(self):
        self.model.producer_name, self.model.domain, self.model.model_version = "maker", "org", 7
        self.model.doc_string, self.model.graph.doc_string = "of the model", "of the graph"
        onnx.helper.set_model_props(self.model, {"classes": "a,b"})
        wanted = reference_session(self.model).get_modelmeta()
        got = vars(assay.InferenceSession(self.model).get_modelmeta())
        self.assertEqual(
            got, {name: getattr(wanted, name) for name in dir(wanted) if name[0] != "_"}
        )

    def test_each_element_type_and_rank_goes_in_and_out(self):
        types = "float32 float64 float16 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"
        for dtype in map(np.dtype, types.split()):
            for shape in ([], [0, 2], [2, 3], [200, 100]):
                element = onnx.helper.np_dtype_to_tensor_dtype(dtype)
                model = make_model(
                    [node("Identity", ["x"], ["y"])],
                    [port("x", shape, element)],
                    [port("y", shape, element)],
                )
                feed = {"x": np.asarray(abs(normal(*shape) * 9)).astype(dtype)}
                session, reference = assay.InferenceSession(model), reference_session(model)
                (got,), (wanted,) = session.run(None, feed), reference.run(None, feed)
                assert_array_equal(got, wanted, strict=True)
                self.assertIs(got.dtype.type, dtype.type)
                self.assertFalse(np.shares_memory(got, feed["x"]))
                self.assertEqual(described(session.get_inputs()), described(reference.get_inputs()))

    def test_inputs_may_be_strided_lists_or_other_libraries_tensors(self):
        session, x = assay.InferenceSession(self.model), self.x[:4]
        (wanted,) = reference_session(self.model).run(None, {"x": x})
        unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
        reversed_twice = x[::-1].copy()[::-1]
        for value in (
            np.asfortranarray(x),
            reversed_twice,
            unaligned,
            x.tolist(),
            Foreign(x),
            Packed(x),
        ):
            assert_allclose(session.run(None, {"x": value})[0], wanted, atol=1e-5)

    def test_an_input_is_only_read_and_not_kept(self):
        model = make_model(
            [node("Identity", ["x"], ["y"])], [port("x", [None])], [port("y", [None])]
        )
        session = assay.InferenceSession(model)
        storage = bytearray(4 * 20_000 + 1)
        for offset in (0, 1):  # The second is not aligned for floats.
            given = np.frombuffer(storage, np.float32, 20_000, offset)
            given[:] = np.arange(20_000)
            given.flags.writeable = False
            references = sys.getrefcount(given)
            (output,) = session.run(None, {"x": given})
            self.assertEqual(sys.getrefcount(given), references)
            storage[:] = bytes(len(storage))
            assert_array_equal(output, np.arange(20_000))

    def test_the_cache_is_the_one_that_the_study_recommends(self):
        advice = assay.cache(generate="loop", shapes=3, requests=30, policy=["lru"]).recommended
        for cache, compiled in ((advice.setting, 3), ("lru:2", 12)):
            session = assay.InferenceSession(with_gain(), cache=cache)
            for request in range(12):
                session.run(None, {"x": normal(1 + request % 3, 3)})
            self.assertEqual(session.get_compile_count(), compiled)
        with self.assertRaisesRegex(assay.InputError, "cache=lru: it needs a limit"):
            assay.InferenceSession(with_gain(), cache="lru")

    def test_outputs_come_in_the_order_asked_for(self):
        self.model.graph.output.append(port("b", ["batch", 64]))
        for names in (None, [], ["b"], ["b", "y"]):
            got = assay.InferenceSession(self.model).run(names, {"x": self.x})
            wanted = reference_session(self.model).run(names, {"x": self.x})
            for one, other in zip(got, wanted, strict=True):
                assert_allclose(one, other, atol=1e-5)

    def test_a_default_may_be_overridden_in_any_run(self):
        session, reference = assay.InferenceSession(with_gain()), reference_session(with_gain())
        for method in ("get_inputs", "get_overridable_initializers"):
            self.assertEqual(*(described(getattr(one, method)()) for one in (session, reference)))
        for given in ({}, {"gain": np.float32([5])}, {"gain": np.float32([-1])}, {}):
            feed = {"x": normal(2, 3), **given}
            assert_array_equal(session.run(None, feed)[0], reference.run(None, feed)[0])

    def test_a_model_that_changes_on_disk_is_not_mixed_with_the_old_one(self):
        model = with_gain()
        onnx.save(model, "gain.onnx")
        session = assay.InferenceSession("gain.onnx")
        model.graph.node[0].op_type = "Add"
        onnx.save(model, "gain.onnx")
        with self.assertRaisesRegex(assay.Error, "has changed"):
            session.run(None, {"x": normal(2, 3), "gain": np.float32([5])})

    def test_a_wrong_feed_is_named_and_leaves_the_session_usable(self):
        session = assay.InferenceSession(self.model)
        for names, feed, message in (
            (None, {}, r"takes \['x'\]"),
            (None, {"x": self.x, "z": self.x}, r"no input \['z'\]"),
            (None, {"x": self.x.astype(float)}, '"x" is float64, but the model takes float32'),
            (None, {"x": self.x.astype(">f4")}, '"x" is >f4'),
            (None, {"x": normal(2, 5)}, '"x" is float32 2x5, but the model takes'),
            (["z"], {"x": self.x}, "no output 'z'"),
        ):
            with self.assertRaisesRegex(assay.InputError, message):
                session.run(names, feed)
        self.assertEqual(session.run(None, {"x": self.x})[0].shape, (96, 8))

    def test_a_wrong_model_is_refused_at_once(self):
        unknown = make_model([node("Mystery", ["x"], ["y"])], [port("x", [1])], [port("y", [1])])
        for model, message in (
            ("absent.onnx", "absent.onnx"),
            (b"junk", "ONNX"),
            (unknown, "Mystery"),
        ):
            with self.assertRaisesRegex(assay.InputError, message):
                assay.InferenceSession(model)
        with self.assertRaisesRegex(TypeError, "not int"):
            assay.InferenceSession(3)

    def test_another_provider_gives_a_warning(self):
        with self.assertWarnsRegex(UserWarning, "CUDAExecutionProvider"):
            session = assay.InferenceSession(self.model, providers=[("CUDAExecutionProvider", {})])
        self.assertEqual(session.get_providers(), ["CPUExecutionProvider"])

    def test_a_plan_gives_what_its_export_does(self):
        result = assay.precision(self.model, samples=self.x, max_loss=0.2, **REPEATABLE)
        result.save("plan.json")
        result.export("small.onnx")
        (exact,) = reference_session(self.model).run(None, {"x": self.x})
        (wanted,) = reference_session("small.onnx").run(None, {"x": self.x})
        self.assertGreater(distance(wanted, exact), 1e-3)
        for plan in (result, "plan.json", assay.load("plan.json")):
            (got,) = assay.InferenceSession("model.onnx", plan=plan).run(None, {"x": self.x})
            self.assertLess(distance(got, wanted), distance(wanted, exact) / 10)
        with self.assertRaisesRegex(assay.InputError, "another model"):
            assay.InferenceSession(classifier("renamed"), plan=result)
        with self.assertRaisesRegex(assay.InputError, "result of assay.precision"):
            assay.InferenceSession(self.model, plan=assay.inspect(self.model))

    def test_a_residual_is_rounded_as_in_the_export(self):
        nodes = [
            node("Conv", ["x", "w0"], ["a"], "first"),
            node("Relu", ["a"], ["b"]),
            node("Conv", ["b", "w1"], ["c"], "second"),
            node("Add", ["b", "c"], ["y"]),
        ]
        for dtype, element in (("f4", onnx.TensorProto.FLOAT), ("f2", onnx.TensorProto.FLOAT16)):
            weights = {f"w{i}": (normal(16, 16, 1, 1, seed=i) / 4).astype(dtype) for i in (0, 1)}
            x, y = (port(name, ["batch", 16, 5, 5], element) for name in "xy")
            onnx.save(make_model(nodes, [x], [y], weights), "model.onnx")
            feed = {"x": normal(64, 16, 5, 5).astype(dtype)}
            np.savez("samples.npz", **feed)
            flags = {"schemes": "int8", "max_loss": 100, **REPEATABLE}
            assay.precision("model.onnx", samples="samples.npz", **flags).save("plan.json")
            (unrounded,) = assay.InferenceSession("model.onnx", plan="plan.json").run(None, feed)

            # Only timing would choose it. These steps are coarse enough to be seen.
            stored = json.loads(Path("plan.json").read_text())
            stored["nodes"][2].update(residual_scale=0.3, residual_zero_point=0)
            Path("plan.json").write_text(json.dumps(stored))
            (got,) = assay.InferenceSession("model.onnx", plan="plan.json").run(None, feed)
            assay.load("plan.json").export("small.onnx")
            (wanted,) = onnxruntime.InferenceSession("small.onnx").run(None, feed)
            self.assertEqual(wanted.dtype, dtype)
            wanted = wanted.astype("f4")
            self.assertLess(distance(got, wanted), distance(unrounded, wanted) / 4)

    def test_eight_threads_share_a_session_and_no_output(self):
        session = assay.InferenceSession(BUNDLED / "model.onnx")
        images = np.load(BUNDLED / "samples.npz")["image"][:, 0]
        (wanted,) = reference_session(str(BUNDLED / "model.onnx")).run(None, {"image": images})
        start = threading.Barrier(8)

        def serve(thread):
            start.wait()
            # Several batch sizes, so that threads compile at once too.
            spans = [slice(48 * thread + at, 48 * thread + at + 1 + at % 3) for at in range(40)]
            return [(span, session.run(None, {"image": images[span]})[0]) for span in spans]

        with ThreadPoolExecutor(8) as pool:
            answers = [answer for some in pool.map(serve, range(8)) for answer in some]
        session = None
        gc.collect()
        self.assertEqual(len({logits.ctypes.data for _, logits in answers}), 320)
        for span, logits in answers:
            assert_allclose(logits, wanted[span], atol=1e-4)

    def test_a_constant_output_is_new_in_each_run(self):
        # Large enough that it is handed over, and not copied.
        w = normal(10_000)
        model = make_model(
            [node("Identity", ["w"], ["y"])], [port("x", [1])], [port("y", w.shape)], {"w": w}
        )
        session = assay.InferenceSession(model)
        session.run(None, {"x": normal(1)})[0][:] = 0
        assert_array_equal(session.run(None, {"x": normal(1)})[0], w)


if __name__ == "__main__":
    unittest.main()
