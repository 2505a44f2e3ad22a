"""Samples in memory give what the same samples in a file do."""

import json
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose
from onnx import TensorProto
from support import (
    REPEATABLE,
    FolderCase,
    Foreign,
    Packed,
    make_model,
    node,
    normal,
    port,
    reference_session,
)

import assay


def outputs_of(model, samples):
    assay.infer(model, samples=samples, outputs="outputs.npz")
    return np.load("outputs.npz")


def batches(array, size=20):
    return [array[start : start + size] for start in range(0, len(array), size)]


class Dataset:
    """As PyTorch's, which has no __iter__."""

    def __init__(self, rows):
        self.rows = rows

    def __getitem__(self, index):
        return Foreign(self.rows[index]), 3


class SamplesTest(FolderCase):
    def test_every_form_gives_the_same_samples_in_order(self):
        x = self.x
        (wanted,) = reference_session(self.model).run(None, {"x": x})

        def refilled():
            buffer = np.empty(32, np.float32)
            for buffer[:] in x:
                yield buffer

        forms = {
            "array": x,
            "array of batches of one": x[:, None],
            "float64": x.astype(float),
            "tensor": Foreign(x),
            "dict": {"x": x, "text": ["unused"] * len(x)},
            "dict of lists": {"x": list(x)},
            "pair": (x, np.zeros(len(x), int)),
            "rows": list(x),
            "nested lists": x.tolist(),
            "generator that refills its buffer": refilled(),
            "batches": map(Packed, batches(x)),
            "dicts": ({"x": batch} for batch in batches(x)),
            "loader": [[Foreign(one), Foreign(np.zeros(len(one), int))] for one in batches(x)],
            "dicts with labels": [({"x": row}, "a transcript") for row in x],
            "dataset": Dataset(x),
        }
        for name, samples in forms.items():
            with self.subTest(name):
                assert_allclose(outputs_of(self.model, samples)["y"][:, 0], wanted, atol=1e-5)

    def test_a_large_set_goes_in_several_files_and_is_still_located(self):
        (wanted,) = reference_session(self.model).run(None, {"x": self.x})
        with mock.patch("assay._samples.FILE_BYTES", 100):
            assert_allclose(outputs_of(self.model, batches(self.x))["y"][:, 0], wanted, atol=1e-5)
            self.x[43, 0] = np.inf
            with self.assertRaisesRegex(assay.InputError, r"^<samples>\[40:60\], sample 3: "):
                assay.precision(self.model, samples=batches(self.x), **REPEATABLE)

    def test_several_inputs_of_varying_length_go_by_position_or_name(self):
        model = make_model(
            [
                node("Mul", ["tokens", "file"], ["a"]),
                node("ReduceMean", ["a"], ["y"], axes=[1], keepdims=0),
            ],
            [port("tokens", ["batch", "length"]), port("file", [])],
            [port("y", ["batch"])],
        )
        pairs = [(normal(1, length), np.float32(length)) for length in (3, 3, 5, 2)]
        wanted = [[tokens.mean() * gain] for tokens, gain in pairs]
        by_name = {"tokens": [pair[0][0] for pair in pairs], "file": [pair[1] for pair in pairs]}
        for samples in (pairs, by_name):
            assert_allclose(outputs_of(model, samples)["y"], wanted, atol=1e-5)

    def test_labels_reach_the_accuracy_metric(self):
        labels = reference_session(self.model).run(None, {"x": self.x})[0].argmax(1)
        np.savez("samples.npz", x=self.x, labels=labels)
        options = {"metric": "accuracy", "max_loss": 0.3, **REPEATABLE}
        wanted = assay.precision(self.model, samples="samples.npz", **options).plan
        loader = zip(batches(self.x), batches(labels), strict=True)
        for samples in (loader, zip(self.x, labels.tolist(), strict=True), (self.x, labels)):
            self.assertEqual(assay.precision(self.model, samples=samples, **options).plan, wanted)

    def test_a_decoder_takes_strings_or_only_its_tokens(self):
        nodes = [node("Concat", ["past_0", "input_ids"], ["present_0"], axis=1)]
        ports = [port(name, [1, name], TensorProto.INT64) for name in ("input_ids", "past_0")]
        model = make_model(nodes, ports, [port("present_0", [1, "all"], TensorProto.INT64)])
        words = {"type": "WordLevel", "vocab": {"?": 0, "a": 1, "né": 2}, "unk_token": "?"}
        settings = {"version": "1.0", "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": words}
        Path("words.json").write_text(json.dumps(settings))
        for given in (
            {"samples": ["a\nné", "né a"], "tokenizer": "words.json"},
            {"samples": {"input_ids": np.array([[1, 2], [2, 1]])}},
        ):
            assay.infer(model, outputs="outputs.npz", **given)
            self.assertEqual(np.load("outputs.npz")["present_0"].tolist(), [[[1, 2]], [[2, 1]]])

    def test_an_unused_array_is_noted(self):
        notes = assay.infer(self.model, samples={"x": self.x, "mask": self.x}).notes
        self.assertRegex(" ".join(notes), '"mask" is not used')

    def test_mistakes_say_where_they_are(self):
        for samples, message in (
            ([], "samples is empty"),
            ({"image": self.x}, r"""takes "x", and there is only \['image'\]"""),
            ([self.x, "photo.png"], 'item 1: "x" must be an array of numbers'),
            ([(self.x, np.zeros(3))], "item 0: .* for each of its 96 samples"),
            ([(self.x, self.x, self.x)], "item 0: it has 3 parts"),
            (normal(4, 5), '^<samples>: "x" is 4x5, but the model takes'),
        ):
            with self.assertRaisesRegex(assay.InputError, message):
                assay.infer(self.model, samples=samples)
        with self.assertRaisesRegex(TypeError, "not int"):
            assay.infer(self.model, samples=3)


if __name__ == "__main__":
    unittest.main()
