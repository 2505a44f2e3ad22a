"""A loss function of the caller's decides the search, the bound and the held-out test."""

import math
import unittest

import numpy as np
from support import REPEATABLE, FolderCase, command, node, normal, port, reference_session

import assay


def squared_error(outputs, original):
    return np.sum((outputs[0] - original[0]) ** 2), np.sum(original[0] ** 2)


def changed_answer(outputs, original):
    return outputs[0].argmax() != original[0].argmax()


class LossTest(FolderCase):
    def plan(self, metric, max_loss=0.2, **options):
        options = {"samples": self.x, **REPEATABLE, **options}
        return assay.precision(self.model, metric=metric, max_loss=max_loss, **options)

    def test_the_function_decides_the_plan(self):
        def fussy(outputs, original):
            error, size = squared_error(outputs, original)
            return 1e12 * error, size

        self.assertEqual(self.plan(squared_error).plan.int8_mac_share, 1)
        self.assertEqual({one.scheme for one in self.plan(fussy).nodes} - {None}, {"fp32"})

    def test_a_ratio_of_sums_is_what_the_built_in_metric_gives(self):
        own, built_in = (self.plan(one, pin={"*": "int8"}) for one in (squared_error, "l2"))
        self.assertAlmostEqual(math.sqrt(own.plan.loss) / built_in.plan.loss, 1, places=4)
        self.assertAlmostEqual(
            math.sqrt(own.plan.loss_bound) / built_in.plan.loss_bound, 1, places=3
        )

    def test_counted_answers_get_the_bound_of_top1(self):
        own, built_in = (self.plan(metric, 0.3).plan for metric in (changed_answer, "top1"))
        self.assertGreater(own.loss_bound, 0)
        self.assertEqual((own.loss, own.loss_bound), (built_in.loss, built_in.loss_bound))

    def test_seeing_no_change_proves_little(self):
        result = self.plan(lambda outputs, original: 0.25, 0.3)
        held_out = result.plan.held_out_samples
        self.assertEqual((result.plan.loss, result.plan.int8_mac_share), (0, 1))
        # Clopper and Pearson's bound for no failure.
        self.assertAlmostEqual(result.plan.loss_bound, 1 - 0.05 ** (1 / held_out), delta=0.002)
        self.assertEqual(self.plan(lambda outputs, original: 0.25, 0.01).plan.int8_mac_share, 0)

    def test_each_sample_comes_with_its_own_label_of_any_kind(self):
        (wanted,) = reference_session(self.model).run(None, {"x": self.x})
        seen = set()

        def spelt(outputs, original, label):
            place = int(label["text"].split()[1])
            np.testing.assert_allclose(original[0][0], wanted[place], atol=1e-5)
            seen.add(place)
            return squared_error(outputs, original)

        texts = [f"sample {place}" for place in range(96)]
        loader = [(self.x[at : at + 32], {"text": texts[at : at + 32]}) for at in (0, 32, 64)]
        self.plan(spelt, samples=loader)
        self.assertEqual(seen, set(range(96)))

    def test_the_originals_own_error_is_taken_off(self):
        labels = reference_session(self.model).run(None, {"x": self.x})[0].argmax(1)
        labels[::2] = 0
        np.savez("samples.npz", x=self.x, labels=labels)

        def wrong(outputs, original, label):
            return outputs[0].argmax() != label

        own, built_in = (
            self.plan(one, 0.3, samples="samples.npz").plan for one in (wrong, "accuracy")
        )
        self.assertEqual(own.int8_mac_share, 1)
        self.assertEqual((own.loss, own.loss_bound), (built_in.loss, built_in.loss_bound))

    def test_it_gets_every_output_in_order_and_may_change_them(self):
        self.model.graph.node.append(node("Identity", ["y"], ["copy"]))
        self.model.graph.output.extend([port("copy", ["batch", 8]), port("b", ["batch", 64])])

        def spoiling(outputs, original):
            self.assertEqual(
                [one.shape for one in outputs + original], [(1, 8), (1, 8), (1, 64)] * 2
            )
            score = squared_error(outputs, original)
            original[0][:] = 0
            return score

        self.assertEqual(self.plan(spoiling).plan.loss, self.plan(squared_error).plan.loss)

    def test_the_held_out_test_uses_it_in_another_runtime_too(self):
        pinned = {"pin": {"hidden": "int8"}, "cost": "time", "runtime": "onnxruntime"}
        own, built_in = (
            self.plan(one, schemes=["int8"], **pinned) for one in (squared_error, "l2")
        )
        self.assertGreater(own.plan.loss, 0)
        # Timing may give the two other plans, but not the difference between a loss and its square.
        self.assertLess(own.plan.loss, built_in.plan.loss / 10)

    def test_the_result_names_it_and_outlives_it(self):
        self.plan(squared_error, save="plan.json", samples="samples.npz")
        result = assay.load("plan.json")
        self.assertEqual(result.metric, "custom")
        self.assertIn("squared_error", result.plan.outputs[0].judged_by)
        result.export("small.onnx", model=self.model)
        self.assertGreater(result["export"].bytes, 0)
        again = command("precision", "model.onnx", "--samples", "samples.npz", "--metric", "custom")
        self.assertEqual(again.returncode, 2)
        self.assertIn("Python", again.stderr)

    def test_its_exceptions_and_mistakes_reach_the_caller(self):
        for metric, kind, message in (
            (lambda outputs, original: {}["absent"], KeyError, "absent"),
            (lambda outputs: 0, TypeError, "must take"),
            (lambda outputs, original: None, TypeError, "must return a number"),
            (lambda outputs, original: math.nan, assay.InputError, "must be finite"),
            (lambda outputs, original: (0, 0), assay.InputError, "count"),
            (lambda outputs, original, label: 0, assay.InputError, "has none"),
            (
                lambda outputs, original: assay.analyze(normal(2, 2)),
                assay.Error,
                "cannot run a study",
            ),
        ):
            with self.assertRaisesRegex(kind, message):
                self.plan(metric)

    def test_a_plan_for_which_it_gives_nan_fails(self):
        result = self.plan(lambda got, wanted: 0 if np.array_equal(got, wanted) else math.nan)
        self.assertEqual(result.plan.int8_mac_share, 0)


if __name__ == "__main__":
    unittest.main()
