"""An input that has a default takes its samples, as in ONNX Runtime; no array goes unnoticed."""

import json
import os
import subprocess
import unittest

import numpy as np
import onnx
from cases import PlanCase, loss_between, make_model, node, normal, open_model, random

ALL_INT8 = ("--pin", "first=int8", "--max-loss", "0.2", "--min-speedup", "0")


class DefaultsTest(PlanCase):
    def setUp(self):
        super().setUp()
        x, gain = random.uniform(-1, 1, (2, 24, 1, 32)).astype("f")
        self.arrays = {"x": x, "gain": 3 * np.sign(gain), "v": normal(24, 32, 8)}
        self.write_model("gain")

    def write_model(self, *listed, ir_version=8):
        weights = {"gain": np.ones((1, 32), "f"), "w": normal(32, 32), "v": normal(32, 8)}
        nodes = [
            node("Mul", ["x", "gain"], ["a"]),
            node("MatMul", ["a", "w"], ["b"], "first"),
            node("MatMul", ["b", "v"], ["y"], "second"),
        ]
        self.model = make_model(nodes, weights, [1, 32])
        self.model.ir_version = ir_version
        for name in listed:
            port = onnx.helper.make_tensor_value_info(name, 1, weights[name].shape)
            self.model.graph.input.append(port)
        onnx.save(self.model, self.folder / "model.onnx")

    def give(self, *names, **others):
        self.given = {name: self.arrays[name] for name in names}
        np.savez(self.folder / "samples.npz", **self.given, **others)

    def outputs_of(self, model, runtime="onnxruntime"):
        run = open_model(model, runtime)
        return [run({name: rows[i] for name, rows in self.given.items()})[0] for i in range(24)]

    def infer(self, *flags):
        words = ["infer", "model.onnx", "--samples", "samples.npz", "--outputs", "out.npz"]
        command = [os.environ["ASSAY_COMMAND"], *words, "--json", *flags]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def check_inference(self, *flags, most=1e-5):
        done = self.infer(*flags)
        self.assertEqual(done.returncode, 0, done.stderr)
        with np.load(self.folder / "out.npz") as outputs:
            self.assertLess(loss_between(outputs["y"], self.outputs_of(self.model)), most)
        return json.loads(done.stdout)

    def check_refusal(self, message, *flags):
        done = self.infer(*flags)
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, message)

    def test_inference_takes_the_array_if_there_is_one_and_else_the_default(self):
        for listed in ["gain", "v"], ["gain", "w", "v"]:
            self.write_model(*listed)
            for names in ["x"], ["x", "gain"], ["x", "v"], ["x", "gain", "v"]:
                with self.subTest(listed=listed, names=names):
                    self.give(*names)
                    self.check_inference()

    def test_each_runtime_measures_and_exports_with_the_samples(self):
        self.write_model("gain", "w", "v")
        self.give("x", "gain", "v")
        for runtime in "onnxruntime", "openvino":
            with self.subTest(runtime=runtime):
                result = self.plan(*ALL_INT8, "--runtime", runtime)
                self.assertEqual([one["name"] for one in result["inputs"]], ["x", "gain", "v"])
                loss = loss_between(
                    self.outputs_of(self.export, runtime), self.outputs_of(self.model)
                )
                self.assertTrue(0 < loss < 0.1, loss)
                kept = {one.name for one in self.export.graph.initializer}
                self.assertEqual("gain" in kept, runtime == "onnxruntime")

    def test_a_plan_runs_only_with_the_inputs_that_it_was_made_with(self):
        self.give("x", "gain")
        self.plan(*ALL_INT8, "--cost", "bitops", "--save", "given.json")
        self.check_inference("--plan", "given.json", most=0.1)
        self.give("x")
        self.check_refusal('given.json: .*with samples of "gain"', "--plan", "given.json")
        self.plan(*ALL_INT8, "--cost", "bitops", "--save", "default.json")
        self.give("x", "gain")
        self.check_refusal('default.json: .*the default of "gain"', "--plan", "default.json")

    def test_an_array_that_was_meant_to_change_the_outputs_is_refused(self):
        self.give("x", gian=self.arrays["gain"])
        self.check_refusal('samples.npz: .*no input "gian".*"gain"')
        self.give("x", "v")
        self.check_refusal('samples.npz: "v" is a constant')
        self.write_model("gain", "w", "v", ir_version=3)
        self.give("x", "gain")
        self.check_refusal('samples.npz: "gain" is a constant')

    def test_any_other_array_is_named(self):
        self.give("x", ids=np.arange(24), names=np.array(["cat"] * 24))
        notes = " ".join(self.check_inference()["notes"])
        self.assertRegex(notes, '"ids" is not used.*"names" is not used')


if __name__ == "__main__":
    unittest.main()
