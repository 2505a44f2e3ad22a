"""The schemes that multiply floats, the goals of size, and measurements that are kept."""

import json
import os
import shlex
import subprocess
import sys
import unittest

import numpy as np
import onnx
import onnx.reference
from cases import WORKER, PlanCase, loss_between, make_model, node, normal, random, residual_network
from onnx import TensorProto, numpy_helper

WORDS, WIDTH = 300, 64
# The most that each may lose of these small models.
NARROW = {"fp16": 0.005, "bf16": 0.03, "w8": 0.04, "w4": 0.35}
LIFTED = ("--cost", "size", "--max-loss", "100")
# A worker that has no memory for a quantised model while a file "busy" exists.
BUSY_WORKER = f"""
import os, runpy, onnxruntime
start = onnxruntime.InferenceSession
def unless_busy(model, *more, **named):
    if os.path.exists("busy") and (b"Quantize" in model or b"Cast" in model):
        raise MemoryError("out of memory")
    return start(model, *more, **named)
onnxruntime.InferenceSession = unless_busy
runpy.run_path({str(WORKER)!r}, run_name="__main__")
"""


def language_model(copies_table=False):
    """One block with a loud channel, between a table and a product that share their weights."""
    gain = np.ones(WIDTH, "f")
    gain[3] = 30
    weights = {
        "table": normal(WORDS, WIDTH, scale=0.3),
        "gain": gain,
        "shift": normal(WIDTH, scale=0.1),
        "q": normal(WIDTH, WIDTH, scale=0.01),
        "k": normal(WIDTH, WIDTH, scale=0.01),
        "up": normal(WIDTH, 100, scale=0.03),
        "bias": normal(100, scale=0.1),
        "down": normal(100, WIDTH, scale=0.05),
    }
    nodes = [
        node("Gather", ["table", "x"], ["e"], "embedding"),
        node("LayerNormalization", ["e", "gain", "shift"], ["n"], "norm"),
        node("MatMul", ["n", "q"], ["a"], "query"),
        node("MatMul", ["n", "k"], ["b"], "key"),
        node("Transpose", ["b"], ["c"], perm=[0, 2, 1]),
        node("MatMul", ["a", "c"], ["s"], "scores"),
        node("Softmax", ["s"], ["p"]),
        node("MatMul", ["n", "up"], ["f"], "up"),
        node("Add", ["f", "bias"], ["g"]),
        node("Relu", ["g"], ["h"]),
        node("MatMul", ["p", "h"], ["m"], "mix"),
        node("MatMul", ["m", "down"], ["d"], "down"),
        node("Add", ["d", "e"], ["r"]),
        node("MatMul", ["r", "columns"], ["y"], "head"),
    ]
    if copies_table:
        weights["columns"] = weights["table"].T.copy()
    else:
        nodes.insert(0, node("Transpose", ["table"], ["columns"]))
    return make_model(nodes, weights, [1, 12], element=TensorProto.INT64)


def schemes_in(result):
    return {one["name"]: one["scheme"] for one in result["nodes"] if one["candidates"]}


class SchemesCase(PlanCase):
    def prepare_text(self, model):
        self.model, self.samples = model, random.integers(0, WORDS, (48, 1, 12))
        onnx.save(model, self.folder / "model.onnx")
        np.savez(self.folder / "samples.npz", x=self.samples)

    def planned_outputs(self):
        words = ["infer", "model.onnx", "--samples", "samples.npz", "--plan", "plan.json"]
        command = [os.environ["ASSAY_COMMAND"], *words, "--outputs", "out.npz"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        return np.load(self.folder / "out.npz")["y"]

    def size(self, name="export.onnx"):
        return (self.folder / name).stat().st_size


class SchemesTest(SchemesCase):
    def check_each_scheme(self, runtime):
        for scheme, most in NARROW.items():
            with self.subTest(scheme):
                flags = ("--schemes", scheme, "--runtime", runtime, "--save", "plan.json")
                result = self.plan(*flags, *LIFTED)
                self.assertEqual(set(schemes_in(result).values()) - {"fp32"}, {scheme})
                self.assertEqual(result["plan"]["bytes"], self.size())
                loss = self.export_loss(runtime)
                self.assertTrue(0 < loss < most, loss)
                # A runtime may keep activations wider than it is asked to, or round them unasked.
                apart = loss_between(self.planned_outputs(), self.outputs(self.export, runtime))
                is_exact = runtime == "onnxruntime" and scheme != "fp16"
                self.assertLess(apart, loss / 4 if is_exact else most)

    def test_each_scheme_gives_in_its_runtime_what_it_gives_in_the_engine(self):
        for runtime in ("onnxruntime", "openvino"):
            self.prepare_text(language_model())
            self.check_each_scheme(runtime)
            self.prepare(residual_network())
            self.check_each_scheme(runtime)

    def test_a_plan_that_multiplies_in_bfloat16_in_the_engine_loads_in_onnx_runtime(self):
        self.prepare_text(language_model())
        flags = ("--runtime", "assay", "--schemes", "bf16", "--save", "plan.json")
        nodes = self.plan(*flags, "--cost", "bitops", "--max-loss", "100")["nodes"]
        narrowed = {one["name"] for one in nodes if one.get("narrows_activations")}
        self.assertEqual(narrowed, {"query", "key", "up", "down", "head"})
        loss = self.export_loss()
        self.assertTrue(0 < loss < NARROW["bf16"], loss)
        self.assertLess(loss_between(self.planned_outputs(), self.outputs(self.export)), loss / 4)

    def test_convolutions_are_widened_only_once_and_need_no_special_operator(self):
        weights = {"w": normal(16, 8, 3, 3, scale=0.2), "v": normal(16, 6, 2, 2, scale=0.2)}
        nodes = [
            node("Conv", ["x", "w"], ["a"], "plain", group=2),
            node("ConvTranspose", ["a", "v"], ["y"], "transposed", group=2),
        ]
        self.prepare(make_model(nodes, weights, [1, 16, 6, 6], opset=9))
        self.check_each_scheme("onnxruntime")
        self.assertEqual({one.domain for one in self.export.graph.node}, {""})
        for one in self.plan("--schemes", "w4", *LIFTED)["nodes"]:
            self.assertRegex(one["runs_as"], r"^Conv\w*$")

    def test_tied_weights_are_stored_once(self):
        for copies_table in (False, True):
            self.prepare_text(language_model(copies_table))
            for scheme, bytes_each in (("fp16", 2), ("w8", 1), ("w4", 0.5)):
                chosen = schemes_in(self.plan("--schemes", scheme, *LIFTED))
                self.assertEqual((chosen["embedding"], chosen["head"]), (scheme, scheme))
                sizes = [len(one.raw_data) for one in self.export.graph.initializer]
                large = [size for size in sizes if size >= WORDS * WIDTH * bytes_each]
                self.assertEqual(large, [WORDS * WIDTH * bytes_each])

    def test_factors_go_into_the_normalisation_before_their_layers(self):
        self.prepare_text(language_model())
        self.plan("--schemes", "w4", *LIFTED)
        nodes = {one.name: one for one in self.export.graph.node}
        self.assertEqual(nodes["query"].op_type, "MatMulNBits")
        self.assertEqual(nodes["query"].input[0], nodes["norm"].output[0])
        constants = {one.name: one for one in self.export.graph.initializer}
        self.assertLess(numpy_helper.to_array(constants[nodes["norm"].input[1]])[3], 15)

    def test_a_residual_after_an_integer_product_is_kept_from_a_slow_fusion(self):
        weights = {"w": normal(WIDTH, WIDTH, scale=0.1), "gain": np.ones(WIDTH, "f")}
        nodes = [
            node("MatMul", ["x", "w"], ["a"], "product"),
            node("Add", ["a", "x"], ["r"], "residual"),
            node("LayerNormalization", ["r", "gain"], ["y"], "norm"),
        ]
        self.prepare(make_model(nodes, weights, [1, 12, WIDTH]))
        for scheme, spelling in (("dynamic", "Sum"), ("fp16", "Add")):
            result = self.plan("--schemes", scheme, *LIFTED)
            self.assertIn(spelling, [one.op_type for one in self.export.graph.node])
            self.assertLess(self.export_loss(), 0.03)
            kernels = " ".join(one.get("runs_as") or "" for one in result["nodes"])
            self.assertTrue(scheme == "fp16" or "Skip" not in kernels, kernels)

    def test_products_of_two_activations_run_in_integers(self):
        self.prepare_text(language_model())
        pins = ("--pin", "scores=int8", "--pin", "mix=int8", "--schemes", "fp32")
        result = self.plan(*pins, "--max-loss", "1", "--save", "plan.json")
        kernels = {one["name"]: one.get("runs_as") for one in result["nodes"]}
        self.assertEqual({kernels["scores"], kernels["mix"]}, {"MatMulIntegerToFloat"})
        self.assertTrue(0 < self.export_loss() < 0.03)
        apart = loss_between(self.planned_outputs(), self.outputs(self.export))
        self.assertLess(apart, self.export_loss() / 4)

    def test_what_would_overflow_float16_is_computed_in_float32(self):
        weights = {name: normal(64, 64, scale=size) for name, size in (("u", 0.2), ("w", 1e4))}
        weights |= {"v": normal(64, 64, scale=1e-3), "huge": normal(64, 64, scale=1e5)}
        nodes = [
            node("MatMul", ["x", "u"], ["a"], "safe"),
            node("MatMul", ["a", "w"], ["b"], "loud"),
            node("MatMul", ["b", "v"], ["c"], "after"),
            node("MatMul", ["c", "huge"], ["y"], "huge"),
        ]
        self.prepare(make_model(nodes, weights, [1, 4, 64]))
        result = self.plan("--schemes", "fp32,fp16", "--cost", "size")
        labels = [one["label"] for n in result["nodes"] for one in n["candidates"] if one["chosen"]]
        self.assertEqual(labels, ["fp16", "fp16 (weights only)", "fp16 (weights only)", "fp32"])
        # NumPy really multiplies in float16, which ONNX Runtime on a CPU does not.
        reference = onnx.reference.ReferenceEvaluator(self.export)
        got = [reference.run(None, {"x": sample})[0] for sample in self.samples]
        self.assertLess(loss_between(got, self.outputs(self.model)), 0.005)

    def test_the_search_allows_for_openvino_rounding_a_products_input(self):
        self.prepare(
            make_model([node("MatMul", ["x", "w"], ["y"])], {"w": normal(256, 64)}, [8, 256])
        )
        self.samples[..., ::32] *= 60
        np.savez(self.folder / "samples.npz", x=self.samples)
        self.plan("--runtime", "openvino", "--schemes", "w8", "--save", "plan.json", *LIFTED)
        in_engine = loss_between(self.planned_outputs(), self.outputs(self.model))
        self.assertLess(self.export_loss("openvino"), 1.1 * in_engine)

    def test_tensorrt_gets_signed_groups_with_no_zero_point(self):
        self.prepare_text(language_model())
        self.plan("--runtime", "tensorrt", "--provider", "cpu", "--pin", "down=w4", *LIFTED)
        types = {one.name: one.data_type for one in self.export.graph.initializer}
        (groups,) = (one for one in self.export.graph.node if one.name == "down/DequantizeLinear")
        self.assertEqual((types[groups.input[0]], len(groups.input)), (TensorProto.INT4, 2))
        self.assertLess(self.export_loss(), NARROW["w4"])


class SizeTest(SchemesCase):
    def setUp(self):
        super().setUp()
        self.prepare_text(language_model())

    def test_a_larger_file_loses_less_and_each_keeps_to_its_size(self):
        losses = []
        for share in (0.24, 0.3, 0.6):
            most = int(share * self.size("model.onnx"))
            plan = self.plan("--max-size", str(most))["plan"]
            self.assertTrue(0.7 * most < self.size() <= most and plan["meets_criteria"])
            losses.append(self.export_loss())
        self.assertEqual(losses, sorted(losses, reverse=True))

    def test_a_size_that_nothing_meets_gives_the_smallest_plan_and_says_so(self):
        plan = self.plan("--max-size", "1kB")["plan"]
        self.assertFalse(plan["meets_criteria"])
        self.assertIn("No plan is as small", plan["finding"])
        self.assertLess(self.size(), 0.24 * self.size("model.onnx"))

    def test_weights_that_something_else_reads_are_not_stored_a_second_time(self):
        nodes = [
            node("MatMul", ["x", "w"], ["a"]),
            node("Einsum", ["a", "w"], ["y"], equation="ik,jk->ij"),
        ]
        self.prepare(make_model(nodes, {"w": normal(128, 96)}, [4, 128]))
        for goal in (LIFTED, ("--cost", "bitops"), ("--max-size", "20kB")):
            self.assertEqual(set(schemes_in(self.plan(*goal)).values()), {"fp32"})

    def test_weights_that_are_read_both_ways_round_count_twice(self):
        nodes = [
            node("MatMul", ["x", "w"], ["a"]),
            node("Transpose", ["w"], ["t"]),
            node("MatMul", ["a", "t"], ["y"]),
        ]
        self.prepare(make_model(nodes, {"w": normal(256, 128)}, [4, 256]))
        smallest = self.plan(*LIFTED)["front"][-1]
        self.assertAlmostEqual(smallest["bytes"] / self.size(), 1, delta=0.1)

    def test_a_tied_products_wider_forms_lose_by_their_bytes(self):
        result = self.plan("--max-size", str(int(0.24 * self.size("model.onnx"))))
        for one in result["nodes"]:
            if one["name"] in ("embedding", "head"):
                verdicts = {each["label"]: each["verdict"] for each in one["candidates"]}
                self.assertEqual(len(verdicts), len(one["candidates"]))
                wider = {why for label, why in verdicts.items() if label.startswith(("fp", "bf"))}
                self.assertEqual(wider, {"more bytes"})

    def test_the_front_has_loss_time_and_size(self):
        result = self.plan("--cost", "size")
        sizes = [point["bytes"] for point in result["front"]]
        self.assertEqual(sizes, sorted(sizes, reverse=True))
        self.assertAlmostEqual(sizes[0] / self.size("model.onnx"), 1, delta=0.01)
        self.assertTrue(all(point["speedup_noise"] > 0 for point in result["front"][1:]))
        self.assertLess(self.size(), 0.35 * self.size("model.onnx"))

    def test_size_needs_no_runtime(self):
        missing = {**os.environ, "ASSAY_PYTHON": "/bin/false"}
        command = self.command("--cost", "size")
        done = subprocess.run(
            command, cwd=self.folder, env=missing, capture_output=True, check=True
        )
        self.assertIsNone(json.loads(done.stdout)["plan"]["time_ms"])
        self.assertLess(self.size(), 0.35 * self.size("model.onnx"))


class KeptEvidenceTest(SchemesCase):
    def setUp(self):
        super().setUp()
        self.prepare_text(language_model())

    def figures(self, *flags):
        result = self.plan(*flags)
        return result["plan"], result["nodes"], result["front"], self.export

    def reuses(self, *flags):
        return self.plan("--runtime", "assay", *flags)["plan"].get("reuses_times", False)

    def test_another_budget_starts_from_it_and_other_samples_do_not(self):
        self.assertFalse(self.reuses())
        self.assertTrue(self.reuses("--max-loss", "0.05"))
        self.assertFalse(self.reuses("--remeasure"))
        self.samples[7, 0, 3] ^= 1
        np.savez(self.folder / "samples.npz", x=self.samples)
        self.assertFalse(self.reuses())

    def test_a_run_that_goes_on_from_an_earlier_one_gives_what_a_whole_one_does(self):
        early = self.figures("--cost", "bitops", "--until", "3")
        (evidence,) = self.folder.glob("evidence/*/evidence")
        begun = evidence.stat().st_size
        resumed = self.figures("--cost", "bitops")
        self.assertGreater(evidence.stat().st_size, begun)
        self.assertEqual(self.figures("--cost", "bitops", "--until", "3"), early)
        self.assertEqual(self.figures("--cost", "bitops", "--remeasure"), resumed)
        self.assertNotEqual(early, resumed)

    def test_a_refusal_is_not_kept(self):
        flags = ("--worker", shlex.join([sys.executable, "-c", BUSY_WORKER]))
        (self.folder / "busy").touch()
        self.assertIn("out of memory", self.plan(*flags)["plan"]["finding"])
        (self.folder / "busy").unlink()
        self.assertNotIn("out of memory", self.plan(*flags)["plan"]["finding"])

    def test_each_repeat_of_an_experiment_is_timed(self):
        study = "command = 'precision'\nmodel = 'model.onnx'\nsamples = 'samples.npz'"
        (self.folder / "e.toml").write_text(f"repeats = 2\n[[study]]\n{study}\nruntime = 'assay'")
        command = [os.environ["ASSAY_COMMAND"], "run", "e.toml", "--out", "out"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        trials = (json.loads(one.read_text()) for one in self.folder.glob("out/trials/*.json"))
        self.assertEqual(len({trial["plan"]["time_ms"] for trial in trials}), 2)

    def test_a_damaged_entry_is_measured_again(self):
        whole = self.figures("--cost", "bitops")
        for name in ("evidence", "weights"):
            (file,) = self.folder.glob(f"evidence/*/{name}")
            content = bytearray(file.read_bytes())
            content[len(content) // 2] ^= 0xFF
            file.write_bytes(content)
            self.assertEqual(self.figures("--cost", "bitops"), whole)


if __name__ == "__main__":
    unittest.main()
