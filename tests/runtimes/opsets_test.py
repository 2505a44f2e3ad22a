"""Raising a file's opset leaves it valid, and its results as they were."""

import os
import subprocess
import unittest
from pathlib import Path

import numpy as np
import onnx
from cases import PlanCase, make_model, node, normal, open_model
from onnx import TensorProto

FLOAT, DOUBLE, HALF = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16
SCALES = {"scales": np.array([1, 1, 2, 0.6], "f")}
PLACES = {"places": np.zeros([1, 4, 1, 6], np.int64), "values": normal(1, 4, 1, 6)}
PADS = [0, 0, 1, 0, 0, 0, 0, 2]
# Each operator whose form has changed: an opset before that, its nodes, their weights and type.
OLD_FORMS = [
    (9, [node("TopK", ["x"], ["y", "where"], k=3)], {}, FLOAT),
    (9, [node("Pad", ["x"], ["y"], pads=PADS, value=1.5)], {}, DOUBLE),
    (10, [node("Pad", ["x"], ["y"], pads=PADS, value=1.5)], {}, FLOAT),
    (9, [node("Clip", ["x"], ["y"], min=-0.5, max=0.25)], {}, HALF),
    (9, [node("Clip", ["x"], ["y"], max=0.25)], {}, FLOAT),
    (9, [node("Slice", ["x"], ["y"], starts=[1], ends=[3], axes=[2])], {}, FLOAT),
    (11, [node("Dropout", ["x"], ["y"], ratio=0.3)], {}, FLOAT),
    (7, [node("Upsample", ["x"], ["y"], scales=[1.0, 1.0, 2.0, 1.5])], {}, FLOAT),
    (10, [node("Resize", ["x", "scales"], ["y"])], SCALES, FLOAT),
    (10, [node("Resize", ["x", "scales"], ["y"], mode="linear")], SCALES, FLOAT),
    (9, [node("Scatter", ["x", "places", "values"], ["y"], axis=2)], PLACES, FLOAT),
    (11, [node("Softmax", ["x"], ["y"])], {}, FLOAT),
    (11, [node("LogSoftmax", ["x"], ["y"], axis=3)], {}, FLOAT),
    (
        11,
        [node("Squeeze", ["x"], ["s"], axes=[0]), node("Unsqueeze", ["s"], ["y"], axes=[2])],
        {},
        FLOAT,
    ),
    (11, [node("Split", ["x"], ["a", "y"], axis=1, split=[1, 3])], {}, FLOAT),
    (13, [node("Split", ["x"], ["a", "y"], axis=1)], {}, FLOAT),
    (11, [node("ReduceSum", ["x"], ["y"], axes=[1])], {}, FLOAT),
    (11, [node("ReduceMean", ["x"], ["y"], axes=[1, 3])], {}, FLOAT),
    (
        7,
        [node("BatchNormalization", ["x", *"pppp"], ["y"], spatial=1)],
        {"p": normal(4) ** 2},
        FLOAT,
    ),
]


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


class OpsetsTest(PlanCase):
    def exports_of(self, paths):
        """Each export, with the place of its original."""
        subprocess.run([os.environ["RAISE_OPSETS"], self.folder, *paths], check=True)
        files = sorted(self.folder.glob("*-*.onnx"))
        return [(int(file.stem.split("-")[0]), onnx.load(file)) for file in files]

    def saved(self, models):
        paths = [self.folder / f"{index}.onnx" for index in range(len(models))]
        for model, path in zip(models, paths, strict=True):
            onnx.save(model, path)
        return paths

    def test_old_operators_give_what_they_gave(self):
        models = [
            make_model(nodes, weights, [1, 4, 5, 6], opset, element)
            for opset, nodes, weights, element in OLD_FORMS
        ]
        exports = self.exports_of(self.saved(models))
        self.assertEqual(len(exports), 3 * len(models))
        for index, export in exports:
            with self.subTest(models[index].graph.node[0].op_type, opset=export.opset_import):
                onnx.checker.check_model(export, full_check=True)
                self.prepare(models[index], count=1)
                np.testing.assert_allclose(self.outputs(export), self.outputs(self.model), 1e-5)

    def test_a_dropout_s_mask_keeps_its_type(self):
        nodes = [node("Dropout", ["x"], ["kept", "mask"]), node("Mul", ["kept", "mask"], ["y"])]
        model = make_model([node("Identity", ["x"], ["y"])], {}, [4], opset=9)
        del model.graph.node[:]
        model.graph.node.extend(nodes)
        x = normal(4)
        for _, export in self.exports_of(self.saved([model]))[1:]:
            onnx.checker.check_model(export, full_check=True)
            np.testing.assert_array_equal(open_model(export, "onnxruntime")({"x": x})[0], x)

    def test_every_export_of_onnx_s_node_tests_passes_the_checker(self):
        paths = sorted(Path(os.environ["ONNX_TEST_DATA"]).glob("node/*/model.onnx"))
        exports = self.exports_of(paths)
        self.assertGreater(len(exports), 3 * 700)
        broken = {paths[index] for index, export in exports if not is_valid(export)}
        # Today's checker refuses a few of the old test models themselves.
        self.assertEqual([path for path in broken if is_valid(onnx.load(path))], [])
        self.assertLess(len(broken), 10, broken)


if __name__ == "__main__":
    unittest.main()
