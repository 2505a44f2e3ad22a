"""Exports keep what their results promise, in ONNX Runtime, on inputs that Assay never saw."""

import json
import os
import subprocess
import unittest
from pathlib import Path

import numpy as np
import onnx
from cases import PlanCase, loss_between, make_model, node, normal, open_model, random

# isort: split
from promises import check_generated

BUDGET = 0.02
WIDTH = 48


def stack(count, source="x", result="y"):
    nodes, weights = [], {}
    for index in range(count):
        weights[f"w{index}"] = normal(WIDTH, WIDTH, scale=(2 / WIDTH) ** 0.5)
        product = result if index == count - 1 else f"p{index}"
        nodes.append(node("MatMul", [source, f"w{index}"], [product], f"layer{index}"))
        if product != result:
            nodes.append(node("Relu", [product], [source := f"a{index}"]))
    return nodes, weights


def rows(count):
    return normal(count, 1, WIDTH)


def schemes(result):
    return {one["name"]: one["scheme"] for one in result["nodes"] if one["op"] == "MatMul"}


class PromisesTest(PlanCase):
    def plan_for(self, model, samples, *flags):
        self.prepare(model, 1)
        np.savez(self.folder / "samples.npz", **samples)
        return self.plan("--cost", "bitops", *flags)

    def fresh_outputs(self, inputs):
        feeds = [dict(zip(inputs, row, strict=True)) for row in zip(*inputs.values(), strict=True)]
        runs = (open_model(model, "onnxruntime") for model in (self.export, self.model))
        return [np.array([run(feed)[0] for feed in feeds], float) for run in runs]

    def test_generated_models_keep_their_budget_and_tail(self):
        assay = Path(os.environ["ASSAY_COMMAND"])
        outcomes = [check_generated(seed, assay, [], self.folder) for seed in range(1, 21)]
        self.assertGreaterEqual(sum(one.loss <= one.budget for one in outcomes), 19)
        self.assertGreaterEqual(sum(one.tail_holds for one in outcomes), 19)
        self.assertGreaterEqual(sum(one.share > 0 for one in outcomes), 8)

    def test_calibrated_ranges_leave_room_for_louder_inputs(self):
        inputs = rows(2048) * np.exp(normal(2048, 1, 1, scale=0.6))
        model = make_model(*stack(2), [1, WIDTH])
        for scheme in ("int8", "int16"):
            plan = self.plan_for(model, {"x": inputs[:48]}, "--pin", f"*={scheme}")["plan"]
            got, wanted = self.fresh_outputs({"x": inputs[48:]})
            self.assertLessEqual(loss_between(got, wanted), plan["loss_bound"])

    def test_what_is_added_to_an_output_hides_nothing(self):
        nodes, weights = stack(6, result="signal")
        nodes.append(node("Add", ["signal", "grid"], ["y"]))
        grid = np.where(np.arange(WIDTH) < 3, -1e4, 16 * np.arange(WIDTH)).astype(np.float32)
        model = make_model(nodes, weights | {"grid": grid}, [1, WIDTH])
        plan = self.plan_for(model, {"x": rows(64)})["plan"]
        got, wanted = self.fresh_outputs({"x": rows(500)})
        self.assertTrue(0 < loss_between(got - grid, wanted - grid) <= plan["loss_bound"] <= BUDGET)
        self.assertIn("what varies", plan["outputs"][0]["judged_by"])
        diluted = self.plan_for(model, {"x": rows(64)}, "--metric", "l2")["plan"]
        self.assertEqual(diluted["int8_mac_share"], 1)

    def test_top_k_indices_are_matched(self):
        nodes, weights = stack(1, result="scores")
        nodes.append(node("TopK", ["scores", "k"], ["best", "y"]))
        model = make_model(nodes, weights | {"k": np.array([24])}, [1, WIDTH])
        plan = self.plan_for(model, {"x": rows(192)})["plan"]
        got, wanted = self.fresh_outputs({"x": rows(500)})
        missed = np.mean([np.isin(b, a, invert=True) for a, b in zip(got, wanted, strict=True)])
        self.assertEqual(plan["int8_mac_share"], 1)
        self.assertTrue(missed <= plan["loss_bound"] <= BUDGET < np.mean(got != wanted))

    def test_copies_of_a_sample_count_once(self):
        model, samples = make_model(*stack(2), [1, WIDTH]), rows(4)
        plan = self.plan_for(model, {"x": np.tile(samples, (16, 1, 1))})["plan"]
        counts = [plan[f"{kind}_samples"] for kind in ("search", "held_out", "repeated")]
        self.assertEqual(counts, [2, 2, 60])
        self.assertEqual(self.export, self.model)
        self.assertIn("at least 7 different samples", plan["finding"])

    def test_the_samples_that_it_asks_for_allow_a_faster_plan(self):
        nodes, weights = stack(1, result="scores")
        nodes.append(node("ArgMax", ["scores"], ["y"], axis=1))
        model = make_model(nodes, weights, [1, WIDTH])
        # Each is far from any boundary, so no answer ever changes.
        clear = (
            np.linalg.inv(weights["w0"])[random.integers(WIDTH, size=500), None] + rows(500) / 99
        )
        few = self.plan_for(model, {"x": clear[:32]}, "--schemes", "fp32,int16")["plan"]
        # 149 unchanged answers put the next one's chance under 2%, and half are held out.
        self.assertEqual(few["speedup"], 1)
        self.assertAlmostEqual(few["samples_wanted"], 2 * 149, delta=4)
        enough = self.plan_for(model, {"x": clear[: few["samples_wanted"]]})["plan"]
        self.assertGreater(enough["speedup"], 1)

    def test_nothing_behind_an_idle_input_gets_a_range(self):
        nodes, weights = stack(1, "both")
        weights |= {name: normal(WIDTH, WIDTH, scale=0.15) for name in ("u", "v")}
        nodes[:0] = [
            node("MatMul", ["x", "u"], ["seen"], "exercised"),
            node("MatMul", ["state", "v"], ["unseen"], "idle"),
            node("Add", ["seen", "unseen"], ["both"]),
        ]
        model = make_model(nodes, weights, [1, WIDTH], inputs=("x", "state"))
        result = self.plan_for(model, {"x": rows(64), "state": 0 * rows(64)}, "--max-loss", "0.05")
        self.assertEqual(
            schemes(result), {"exercised": "int8", "idle": "fp32", "layer0": "dynamic"}
        )
        got, wanted = self.fresh_outputs({"x": rows(500), "state": 10 * rows(500)})
        self.assertLess(loss_between(got, wanted), BUDGET)

    def test_with_no_samples_no_range_is_fitted_and_no_loss_claimed(self):
        self.prepare(make_model(*stack(2), [1, WIDTH]))
        command = [word for word in self.command("--cost", "bitops") if "samples" not in word]
        done = subprocess.run([*command, "--max-loss", "0.1"], cwd=self.folder, capture_output=True)
        result = json.loads(done.stdout)
        self.assertEqual(set(schemes(result).values()), {"dynamic"})
        claims = [result["plan"][field] for field in ("loss", "loss_bound", "tail")]
        self.assertEqual((claims, result["plan"]["meets_criteria"]), ([None] * 3, False))
        self.export = onnx.load(self.folder / "export.onnx")
        self.assertLess(loss_between(*self.fresh_outputs({"x": 255 * rows(100)})), BUDGET)
        pinned = subprocess.run([*command, "--pin", "*=int8"], cwd=self.folder, capture_output=True)
        self.assertEqual(pinned.returncode, 2)
        self.assertIn(b"no samples to fit a range to", pinned.stderr)


if __name__ == "__main__":
    unittest.main()
