"""Small models of well-known forms, as both of PyTorch's exporters write them, run and quantise.

experiments/benchmarks/make_exports.py --small made those in exported.tar.xz.
"""

import math
import sys
import tarfile
import unittest
from pathlib import Path

from support import ROOT, FolderCase

import assay

sys.path.insert(0, str(ROOT / "experiments" / "benchmarks"))
import check_exports


class ExportedModelsTest(FolderCase):
    def setUp(self):
        super().setUp()
        with tarfile.open(Path(__file__).with_name("exported.tar.xz")) as archive:
            archive.extractall("models")
        self.folders = sorted(file.parent for file in Path("models").glob("*/model.onnx"))
        self.assertGreaterEqual(len(self.folders), 18)

    def test_each_gives_what_onnx_runtime_gives_in_two_shapes(self):
        for folder in self.folders:
            with self.subTest(folder.name):
                model, feeds = folder / "model.onnx", check_exports.read_samples(folder / "samples")
                whole, _ = check_exports.differences(assay.InferenceSession(model), model, feeds)
                self.assertLess(whole, 1e-4)

    def test_each_exports_with_its_largest_layer_quantised(self):
        for folder in self.folders:
            with self.subTest(folder.name):
                feeds = check_exports.read_samples(folder / "samples")
                unpinned, _ = check_exports.quantise(folder, feeds, cost="bitops")
                layers = [one for one in unpinned.nodes if len(one.candidates or []) > 1]
                pin = {max(layers, key=lambda one: one.macs or 0).name: "int16"}
                plan, loss = check_exports.quantise(folder, feeds, cost="bitops", pin=pin)
                self.assertGreater(plan["export"].samples, 0)
                # A voice's length depends on its layers, and then there is no loss to take.
                if not (folder.name.startswith("vits") and math.isnan(loss)):
                    self.assertTrue(0 < loss < 0.02, loss)


if __name__ == "__main__":
    unittest.main()
