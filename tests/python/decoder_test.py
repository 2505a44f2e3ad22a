"""A decoder's steps give what ONNX Runtime's do, and are not compiled for each length."""

import tarfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from numpy.testing import assert_allclose, assert_array_equal
from support import FolderCase, make_model, node, normal, port, reference_session

import assay

WIDTH, HEADS, VOCABULARY = 8, 2, 50
PARTS = ("key", "value")


def attention_by_nodes(layer, scale):
    return [
        *(
            node(
                "Concat",
                [f"past.{layer}.{one}", f"{one}{layer}"],
                [f"present.{layer}.{one}"],
                axis=-2,
            )
            for one in PARTS
        ),
        node("Transpose", [f"present.{layer}.key"], [f"turned{layer}"], perm=[0, 1, 3, 2]),
        node("MatMul", [f"query{layer}", f"turned{layer}"], [f"raw{layer}"]),
        node("Constant", [], [f"scale{layer}"], value_float=scale),
        node("Mul", [f"raw{layer}", f"scale{layer}"], [f"scores{layer}"]),
        node("Softmax", [f"scores{layer}"], [f"weights{layer}"]),
        node("MatMul", [f"weights{layer}", f"present.{layer}.value"], [f"heads{layer}"]),
    ]


def attention_by_operator(layer, scale):
    pasts, presents = ([f"{when}.{layer}.{one}" for one in PARTS] for when in ("past", "present"))
    inputs = [f"query{layer}", f"key{layer}", f"value{layer}", "", *pasts]
    return [node("Attention", inputs, [f"heads{layer}", *presents], scale=scale)]


def decoder(attention=attention_by_nodes, scales=(0.5, 0.5, 2.0, 0.5)):
    """Its layers' attentions are alike but for their scales."""
    weights = {"table": normal(VOCABULARY, WIDTH), "split": np.int64([0, 0, HEADS, 4])}
    weights["merge"] = np.int64([0, 0, WIDTH])
    nodes = [node("Gather", ["table", "input_ids"], ["x0"])]
    for layer, scale in enumerate(scales):
        for seed, part in enumerate(("query", *PARTS), 3 * layer):
            name = f"{part}{layer}"
            weights[f"w_{name}"] = normal(WIDTH, WIDTH, seed=seed) / 3
            nodes += [
                node("MatMul", [f"x{layer}", f"w_{name}"], [f"flat_{name}"]),
                node("Reshape", [f"flat_{name}", "split"], [f"split_{name}"]),
                node("Transpose", [f"split_{name}"], [name], perm=[0, 2, 1, 3]),
            ]
        nodes += [
            *attention(layer, scale),
            node("Transpose", [f"heads{layer}"], [f"back{layer}"], perm=[0, 2, 1, 3]),
            node("Reshape", [f"back{layer}", "merge"], [f"merged{layer}"]),
            node("Add", [f"x{layer}", f"merged{layer}"], [f"x{layer + 1}"]),
        ]

    def cache(when):
        shape = ["batch", HEADS, when, WIDTH // HEADS]
        return [port(f"{when}.{i}.{one}", shape) for i in range(len(scales)) for one in PARTS]

    model = make_model(
        nodes,
        [port("input_ids", ["batch", "new"], onnx.TensorProto.INT64), *cache("past")],
        [port(f"x{len(scales)}", ["batch", "new", WIDTH]), *cache("present")],
        weights,
    )
    model.opset_import[0].version, model.ir_version = 23, 10
    return model


def reference_steps(model, counts, batch=1, seed=1):
    """For each step: its feed without the cache, the cache, and ONNX Runtime's outputs."""
    reference = reference_session(model)
    ports = {one.name: one.shape for one in reference.get_inputs()}
    cache = {
        name: np.zeros([batch, shape[1], 0, shape[3]], np.float32)
        for name, shape in ports.items()
        if name.startswith("past")
    }
    random, mask = np.random.default_rng(seed), np.ones((batch, sum(counts)), np.int64)
    mask[1:, 1] = 0
    steps = []
    for count, total in zip(counts, np.cumsum(counts), strict=True):
        feed = {"input_ids": random.integers(VOCABULARY, size=(batch, count))}
        if "attention_mask" in ports:
            feed["attention_mask"] = mask[:, :total]
        outputs = reference.run(None, feed | cache)
        steps.append((feed, cache, outputs))
        cache = dict(zip(cache, outputs[1:], strict=True))
    return steps


def assert_close(got, wanted):
    for own, theirs in zip(got, wanted, strict=True):
        assert_allclose(own, theirs, rtol=1e-4, atol=1e-4, strict=True)


class DecoderTest(FolderCase):
    def models(self):
        with tarfile.open(Path(__file__).with_name("exported.tar.xz")) as archive:
            archive.extractall("models")
        exported = {way: f"models/distilgpt2-{way}/model.onnx" for way in ("dynamo", "script")}
        return {"nodes": decoder(), "operator": decoder(attention_by_operator), **exported}

    def test_steps_of_any_size_give_what_onnx_runtime_gives(self):
        for name, model in self.models().items():
            session = assay.InferenceSession(model)
            for batch, counts in [(2, [1] * 9), (1, [5, 1, 1, 3, 1, 12, 1]), (3, [2, 2, 1])]:
                with self.subTest(name, batch=batch):
                    sequence = session.start_sequence()
                    for feed, cache, wanted in reference_steps(model, counts, batch):
                        assert_close(session.run(None, feed | cache), wanted)
                        assert_close(sequence.run(None, feed), wanted[:1])

    def test_a_new_length_does_not_compile_the_model_again(self):
        for name, model in self.models().items():
            with self.subTest(name):
                session = assay.InferenceSession(model)
                for feed, cache, _ in reference_steps(model, [4] + [1] * 20):
                    session.run(None, feed | cache)
                # Once for the prompt, and once for single tokens.
                self.assertEqual(session.get_compile_count(), 2)

    def test_a_first_step_that_misleads_costs_only_itself(self):
        model = decoder()
        model.graph.input.append(port("encoded", ["batch", "source"]))
        model.graph.initializer.append(onnx.numpy_helper.from_array(normal(5, 1), "pooling"))
        model.graph.node.append(node("MatMul", ["encoded", "pooling"], ["pooled"]))
        model.graph.output.append(port("pooled", ["batch", 1]))
        # One makes the cache as long as the other input, and one does not make it grow.
        for counts in ([4, 1], [7, 0]):
            session = assay.InferenceSession(model)
            sequence = session.start_sequence()
            for count in counts + [1] * 20:
                sequence.run(
                    None, {"input_ids": np.ones((1, count), np.int64), "encoded": normal(1, 5)}
                )
            self.assertEqual(session.get_compile_count(), 3)

    def test_a_cache_of_a_fixed_length_must_be_given(self):
        model = decoder()
        model.graph.input[1].type.tensor_type.shape.dim[2].dim_value = 8
        with self.assertRaisesRegex(assay.InputError, '"past.0.key".*the first step must give it'):
            assay.InferenceSession(model).start_sequence().run(None, {"input_ids": [[1]]})

    def test_a_model_whose_shapes_depend_on_values_runs_whole(self):
        model = decoder()
        model.graph.node.append(node("NonZero", ["input_ids"], ["places"]))
        model.graph.output.insert(0, port("places", [2, None], onnx.TensorProto.INT64))
        sequence = assay.InferenceSession(model).start_sequence()
        for feed, _, wanted in reference_steps(decoder(), [3, 1, 1]):
            assert_close(
                sequence.run(None, feed), [np.array(feed["input_ids"].nonzero()), wanted[0]]
            )

    def test_no_output_shares_memory_with_the_cache(self):
        model = decoder()
        session = assay.InferenceSession(model)
        names = [one.name for one in session.get_outputs()]
        sequence = session.start_sequence()
        # Long enough that outputs are not copied for being small.
        for feed, cache, wanted in reference_steps(model, [600, 1, 1]):
            outputs = session.run(None, feed | cache) + sequence.run(names, feed)
            assert_close(outputs, wanted + wanted)
            for output in outputs:
                self.assertTrue(output.flags.c_contiguous)
                self.assertFalse(any(np.shares_memory(output, part) for part in cache.values()))
                output[...] = np.nan

    def test_a_cache_in_the_feed_replaces_the_one_kept(self):
        model = decoder()
        sequence = assay.InferenceSession(model).start_sequence()
        for seed in (1, 2):
            _, (feed, cache, _), *later = reference_steps(model, [4, 1, 1, 1], seed=seed)
            given = {name: part.copy() for name, part in cache.items()}
            sequence.run(None, feed | given)
            assert_array_equal(list(given.values()), list(cache.values()))
            for part in given.values():
                part[...] = np.nan
            for feed, _, wanted in later:
                assert_close(sequence.run(None, feed), wanted[:1])

    def test_a_step_that_fails_is_named_and_changes_nothing(self):
        model = decoder()
        sequence = assay.InferenceSession(model).start_sequence()
        ids = np.int64([[1]])
        for feed, _, wanted in reference_steps(model, [3, 1, 1, 1]):
            for wrong, message in [
                ({"input_ids": ids + VOCABULARY}, "Gather"),
                ({"input_ids": ids, "past.3.key": normal(2, HEADS, 3, 4)}, "2x2x3x4"),
                ({"input_ids": ids, "other": ids}, "no input .'other'."),
                ({}, "takes .'input_ids'."),
            ]:
                with self.assertRaisesRegex(assay.InputError, message):
                    sequence.run(None, wrong)
            assert_close(sequence.run(None, feed), wanted[:1])
        with self.assertRaisesRegex(assay.InputError, "has no cache"):
            assay.InferenceSession(self.model).start_sequence()

    def test_threads_share_a_session_with_a_sequence_each(self):
        model = decoder()
        session = assay.InferenceSession(model)

        def follow(steps):
            sequence = session.start_sequence()
            for feed, _, wanted in steps:
                assert_close(sequence.run(None, feed), wanted[:1])

        with ThreadPoolExecutor(8) as pool:
            jobs = [reference_steps(model, [n] + [1] * 40, seed=n) for n in range(1, 9)]
            list(pool.map(follow, jobs))


if __name__ == "__main__":
    unittest.main()
