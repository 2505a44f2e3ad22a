"""Text and sounds as samples, and a decoder's key-value cache.

Most models here hand back their inputs, so that `assay infer` shows what they were fed.
"""

import json
import os
import subprocess
import sys
import tarfile
import unittest
import wave

import numpy as np
import onnx
from cases import ROOT, PlanCase, node, normal, open_model
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper

# A word "wN" has the id N. The small DistilGPT2 has 50 tokens.
MARKS = {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "[PAD]": 3}
VOCABULARY = MARKS | {f"w{number}": number for number in range(4, 49)} | {"né": 49}
BERT_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")


def tokenizer(has_marks=True, **settings):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    marks = {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]}
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [{"id": 3, "content": "[PAD]", "special": True, **flags}],
            "pre_tokenizer": {"type": "WhitespaceSplit"},
            "post_processor": marks if has_marks else None,
            "model": {"type": "WordLevel", "vocab": VOCABULARY, "unk_token": "[UNK]"},
            **settings,
        }
    )


def text_of(rows):
    return "".join(" ".join(f"w{token}" for token in row) + "\n" for row in rows)


def model_of(nodes, inputs, outputs, weights=()):
    graph = helper.make_graph(
        nodes,
        "case",
        [helper.make_tensor_value_info(name, *port) for name, port in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        list(weights),
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def echo(inputs):
    nodes = [node("Identity", [name], [f"fed_{name}"]) for name in inputs]
    return model_of(nodes, inputs, [f"fed_{name}" for name in inputs])


def token_echo(names, length):
    return echo(dict.fromkeys(names, (TensorProto.INT64, ["batch", length])))


class FeedCase(PlanCase):
    def run_assay(self, *words, python=None):
        return subprocess.run(
            [os.environ["ASSAY_COMMAND"], *map(str, words), "--json"],
            cwd=self.folder,
            capture_output=True,
            text=True,
            env=os.environ | {"ASSAY_PYTHON": str(python or sys.executable)},
        )

    def study(self, *words):
        done = self.run_assay(*words)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.result = json.loads(done.stdout)
        return self.result

    def fed(self, samples, *flags, model="model.onnx"):
        """For each sample, its outputs by name."""
        self.study("infer", model, "--samples", samples, "--outputs", "out.npz", *flags)
        rows = [{} for _ in range(self.result["samples"])]
        with np.load(self.folder / "out.npz") as arrays:
            for key, array in arrays.items():
                name, _, index = key.removeprefix("fed_").partition("/")
                for place, row in [(int(index), array)] if index else enumerate(array):
                    rows[place][name] = row
        return rows

    def assert_refused(self, text, samples, *flags, **options):
        done = self.run_assay("infer", "model.onnx", "--samples", samples, *flags, **options)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn(text, done.stderr)

    def save(self, model, name="model.onnx"):
        onnx.save(model, self.folder / name)

    def write(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def recorded(self, role):
        return [one for one in self.result["provenance"]["inputs"] if one["role"] == role]


class TextTest(FeedCase):
    def setUp(self):
        super().setUp()
        self.save(token_echo(BERT_INPUTS, "length"))
        self.write("tokenizer.json", tokenizer())
        self.write("lines.txt", "w4 né\nw5 w6 w7 w8 w9\n")

    def ids(self, *flags, **options):
        return [row["input_ids"][0].tolist() for row in self.fed("lines.txt", *flags, **options)]

    def test_each_line_fills_every_input_at_its_own_length(self):
        first, second = self.fed("lines.txt")
        wanted = [[[1, 4, 49, 2]], [[1, 1, 1, 1]], [[0, 0, 0, 0]], [[0, 1, 2, 3]]]
        self.assertEqual([first[name].tolist() for name in BERT_INPUTS], wanted)
        assert_array_equal(second["input_ids"], [[1, 5, 6, 7, 8, 9, 2]])

    def test_a_fixed_length_pads_and_cuts_and_keeps_the_closing_token(self):
        self.save(token_echo(BERT_INPUTS, 6))
        self.assertEqual(self.ids(), [[1, 4, 49, 2, 3, 3], [1, 5, 6, 7, 8, 2]])
        assert_array_equal(self.fed("lines.txt")[0]["attention_mask"], [[1, 1, 1, 1, 0, 0]])
        self.assertIn("1 of 2 was cut to 6 tokens", self.result["notes"][0])
        self.assert_refused("the model always takes 6", "lines.txt", "--max-tokens", 4)

    def test_with_no_mask_lines_are_packed_and_none_is_in_two_rows(self):
        self.save(token_echo(["tokens"], 4))
        self.write("tokenizer.json", tokenizer(has_marks=False))
        self.write("lines.txt", text_of([[4, 5], [6, 7, 8], [9, 10, 11, 12, 13], [14]]))
        rows = [row["tokens"][0].tolist() for row in self.fed("lines.txt")]
        self.assertEqual(rows, [[4, 5, 6, 7], [9, 10, 11, 12]])
        self.assertIn("4 lines are packed into 2 full rows", self.result["notes"][0])
        self.write("lines.txt", "w4 w5")
        self.assert_refused("it has 2 tokens, and the model takes 4", "lines.txt")

    def test_the_tokenizers_limit_holds_unless_replaced_and_its_padding_does_not(self):
        padding = {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 3}
        padding |= {"pad_type_id": 0, "pad_token": "[PAD]"}
        limit = {"direction": "Right", "max_length": 5, "strategy": "LongestFirst", "stride": 0}
        self.write("tokenizer.json", tokenizer(padding=padding, truncation=limit))
        self.assertEqual(self.ids(), [[1, 4, 49, 2], [1, 5, 6, 7, 2]])
        self.assertEqual(self.ids("--max-tokens", 3), [[1, 4, 2], [1, 5, 2]])

    def test_text_as_windows_saves_it_gives_the_same_tokens(self):
        wanted = self.ids()
        text = "\ufeffw4 né  \r\n\r\n \t\r\nw5 w6 w7 w8 w9"
        for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
            self.write("lines.txt", text.encode(encoding))
            self.assertEqual(self.ids(), wanted, encoding)

    def test_text_that_cannot_be_read_is_refused_with_its_line(self):
        for content, cause in (
            ("w4\n\nné\n".encode("cp1252"), "lines.txt: line 3: it is not UTF-8"),
            ("w4\n".encode("utf-16-le"), "lines.txt: line 1: it has a NUL byte"),
            (b" \r\n\n", "lines.txt: it has no text"),
        ):
            self.write("lines.txt", content)
            self.assert_refused(cause, "lines.txt")

    def test_the_tokenizer_is_found_above_the_model_or_named_and_is_recorded(self):
        (self.folder / "onnx").mkdir()
        self.save(token_echo(BERT_INPUTS, "length"), "onnx/model.onnx")
        self.assertEqual(self.ids(model="onnx/model.onnx")[0], [1, 4, 49, 2])
        (found,) = self.recorded("tokenizer")
        self.write("other.json", tokenizer(has_marks=False))
        self.assertEqual(self.ids("--tokenizer", "other.json")[0], [4, 49])
        self.assertNotEqual(self.recorded("tokenizer")[0]["hash"], found["hash"])

    def test_what_is_missing_is_named(self):
        self.write("bare", f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
        (self.folder / "bare").chmod(0o755)
        for python in ("bare", "absent"):
            self.assert_refused("pip install tokenizers", "lines.txt", python=self.folder / python)
        self.assert_refused("needs a model with a key-value cache", "lines.txt", "--new-tokens", 4)
        self.assert_refused("prepare sounds do not apply", "lines.txt", "--normalize")
        for broken in ("{}", "[1]", "vocab"):
            self.write("tokenizer.json", broken)
            self.assert_refused("tokenizer.json: it is not a tokenizer.json", "lines.txt")
        (self.folder / "tokenizer.json").unlink()
        self.assert_refused("or give --tokenizer", "lines.txt")
        self.save(token_echo(["input_ids", "boxes"], "length"))
        self.assert_refused('"boxes" does not follow from tokens', "lines.txt")


def remembering_decoder(length="length", has_switch=False):
    """Its cache is the tokens so far, as floats. The switch is that of Optimum's merged files."""
    inputs = {
        "input_ids": (TensorProto.INT64, ["batch", length]),
        "attention_mask": (TensorProto.INT64, ["batch", "total"]),
        "position_ids": (TensorProto.INT64, ["batch", length]),
        "past_key_values.0.key": (TensorProto.FLOAT, ["batch", "past"]),
    }
    nodes = [node("Cast", ["input_ids"], ["new"], to=TensorProto.FLOAT)]
    joined = ["past_key_values.0.key", "new"]
    if has_switch:
        inputs["use_cache_branch"] = (TensorProto.BOOL, [1])
        sides = {
            f"{side}_branch": model_of([node("Concat", parts, [side], axis=1)], {}, [side]).graph
            for side, parts in (("then", joined), ("else", ["new"]))
        }
        nodes.append(node("If", ["use_cache_branch"], ["present.0.key"], **sides))
    else:
        nodes.append(node("Concat", joined, ["present.0.key"], axis=1))
    model = echo(inputs)
    model.graph.node.extend(nodes)
    model.graph.output.add(name="present.0.key")
    return model


def decoder_with_a_layer():
    model = remembering_decoder()
    del model.graph.output[:-1]
    model.graph.output.add(name="logits")
    weights = {"table": normal(50, 32), "layer": normal(32, 50)}
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in weights.items())
    model.graph.node.append(node("Gather", ["table", "input_ids"], ["embedded"]))
    model.graph.node.append(node("MatMul", ["embedded", "layer"], ["logits"], "head"))
    return model


class DecoderTest(FeedCase):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(5)
        self.rows = [random.integers(4, 49, length).tolist() for length in (7, 9, 4, 12, 8, 2)]
        self.write("tokenizer.json", tokenizer(has_marks=False))
        self.write("lines.txt", text_of(self.rows))

    def assert_fed(self, fed, row, is_prompt):
        past = fed["past_key_values.0.key"].shape[1]
        end = len(row) if is_prompt else past + 1
        self.assertTrue(past == 0 if is_prompt else len(row) // 2 <= past < len(row))
        assert_array_equal(fed["past_key_values.0.key"][0], row[:past])
        assert_array_equal(fed["input_ids"][0], row[past:end])
        assert_array_equal(fed["position_ids"][0], range(past, end))
        assert_array_equal(fed["attention_mask"][0], [1] * end)

    def test_lines_take_turns_as_a_prompt_and_as_a_new_token(self):
        for has_switch in (False, True):
            self.save(remembering_decoder(has_switch=has_switch))
            for index, (fed, row) in enumerate(zip(self.fed("lines.txt"), self.rows, strict=True)):
                self.assert_fed(fed, row, is_prompt=index % 2 == 0)
                if has_switch:
                    assert_array_equal(fed["use_cache_branch"], [index % 2 == 1])

    def test_no_new_tokens_gives_only_prompts_and_a_length_of_one_gives_none(self):
        for length, flags in (("length", ["--new-tokens", 0]), (1, [])):
            self.save(remembering_decoder(length))
            for fed, row in zip(self.fed("lines.txt", *flags), self.rows, strict=True):
                self.assert_fed(fed, row, is_prompt=length != 1)
        self.assert_refused("--new-tokens cannot be 0", "lines.txt", "--new-tokens", 0)

    def test_a_repeated_line_gives_the_same_sample_so_that_it_can_be_dropped(self):
        self.save(remembering_decoder())
        self.write("lines.txt", text_of([self.rows[0]] * 2 + [self.rows[3]] * 2))
        fed = [{name: one.tolist() for name, one in row.items()} for row in self.fed("lines.txt")]
        self.assertEqual(fed[0::2], fed[1::2])

    def test_arrays_of_tokens_lose_their_padding_and_gain_a_cache(self):
        self.save(remembering_decoder())
        ids = np.array([[0] * (12 - len(row)) + row for row in self.rows])
        np.savez(self.folder / "ids.npz", input_ids=ids, attention_mask=(ids > 0).astype(int))
        for index, (fed, row) in enumerate(zip(self.fed("ids.npz"), self.rows, strict=True)):
            self.assert_fed(fed, row, is_prompt=index % 2 == 0)
        np.savez(self.folder / "ids.npz", input_ids=ids, attention_mask=np.ones((6, 13), int))
        self.assert_refused('sample 0: "attention_mask" is 1x13', "ids.npz")

    def test_a_new_token_of_gpt2_gets_the_logits_that_it_has_in_the_whole_text(self):
        with tarfile.open(ROOT / "tests" / "python" / "exported.tar.xz") as archive:
            files = [f"./distilgpt2-{exporter}/model.onnx" for exporter in ("script", "dynamo")]
            models = [onnx.load_from_string(archive.extractfile(file).read()) for file in files]
        for model in models:
            self.save(model)
            run = open_model(model, "onnxruntime")
            empty = {port.name: np.zeros((1, 2, 0, 8), np.float32) for port in model.graph.input}
            for index, (fed, row) in enumerate(zip(self.fed("lines.txt"), self.rows, strict=True)):
                ids = np.array([row])
                whole = run(empty | {"input_ids": ids, "attention_mask": np.ones_like(ids)})[0]
                end = fed["present.0.key"].shape[2]
                assert_allclose(
                    fed["logits"], whole[:, end - 1 : end] if index % 2 else whole, atol=1e-4
                )

    def test_studies_report_the_prompt_and_a_token_apart(self):
        self.save(remembering_decoder())
        compared = self.study("compare", "model.onnx", "model.onnx", "--samples", "lines.txt")
        self.assertEqual([one["name"] for one in compared["phases"]], ["prompt", "token"])
        words = ["precision", "model.onnx", "--samples", "lines.txt", "--new-tokens"]
        self.save(decoder_with_a_layer())
        for new_tokens, names in ((5, ["prompt", "token"]), (0, ["prompt"])):
            phases = self.study(*words, new_tokens)["plan"]["phases"]
            self.assertEqual([one["name"] for one in phases], names)
            for one in phases:
                assert_allclose(one["speedup"], one["fp32_time_ms"] / one["time_ms"], rtol=1e-3)


def tone(hertz, rate, count):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(count) / rate)


class SoundTest(FeedCase):
    def setUp(self):
        super().setUp()
        self.save(echo({"wave": (TensorProto.FLOAT, ["batch", "length"])}))
        (self.folder / "sounds").mkdir()
        self.record("a.wav", 16_000, tone(440, 16_000, 800) + 0.1)

    def record(self, name, rate, *channels):
        with wave.open(str(self.folder / "sounds" / name), "wb") as file:
            file.setparams((len(channels), 2, rate, 0, "NONE", ""))
            file.writeframes(np.round(np.stack(channels, 1) * 32768).astype("<i2").tobytes())

    def configure(self, **keys):
        config = {"feature_extractor_type": "Wav2Vec2FeatureExtractor", "sampling_rate": 16_000}
        self.write("preprocessor_config.json", json.dumps(config | keys))

    def test_channels_are_averaged_and_other_rates_resampled_without_aliasing(self):
        # 15 kHz is past what 16 kHz can hold, and would fold back to 1 kHz.
        self.record("b.WAV", 44_100, 2 * tone(300, 44_100, 4410), tone(15_000, 44_100, 4410))
        first, second = (row["wave"] for row in self.fed("sounds", "--sample-rate", 16_000))
        assert_allclose(first, [tone(440, 16_000, 800) + 0.1], atol=1e-4)
        self.assertEqual(second.shape, (1, 1600))
        assert_allclose(second[0, 200:-200], tone(300, 16_000, 1600)[200:-200], atol=1e-3)

    def test_a_config_gives_the_rate_and_the_normalising_and_is_recorded(self):
        sound = tone(440, 16_000, 800) + 0.1
        self.configure()
        (fed,) = self.fed("sounds/a.wav")
        assert_allclose(fed["wave"][0], (sound - sound.mean()) / sound.std(), atol=2e-4)
        self.assertEqual(len(self.recorded("preprocessor")), 1)
        self.configure(do_normalize=False, sampling_rate=8000)
        (fed,) = self.fed("sounds")
        assert_allclose(fed["wave"][0, 100:-100], sound[::2][100:-100], atol=1e-3)

    def test_a_fixed_length_cuts_or_pads_and_the_mask_shows_it(self):
        mask = {"attention_mask": (TensorProto.INT32, [1, 600])}
        self.save(echo({"wave": (TensorProto.FLOAT, [1, 1, 600])} | mask))
        self.record("b.wav", 16_000, tone(440, 16_000, 500))
        long, short = self.fed("sounds", "--sample-rate", 16_000)
        assert_allclose(long["wave"], [[tone(440, 16_000, 600) + 0.1]], atol=1e-4)
        assert_array_equal(short["wave"][0, 0, 500:], 0)
        assert_array_equal(short["attention_mask"][0], np.arange(600) < 500)

    def test_what_cannot_be_fed_truthfully_is_refused(self):
        self.assert_refused("does not say what sample rate", "sounds")
        self.configure(feature_extractor_type="WhisperFeatureExtractor")
        self.assert_refused('what "WhisperFeatureExtractor" does', "sounds")
        self.configure(sampling_rate="fast")
        self.assert_refused('preprocessor_config.json: "sampling_rate" must be', "sounds")
        self.configure()
        self.record("b.wav", 16_000, np.zeros(0))
        self.assert_refused("b.wav: it holds no sound", "sounds")
        self.write("sounds/b.wav", "not a sound at all")
        self.assert_refused("b.wav: it is not a WAV or FLAC file", "sounds")
        self.save(echo({"features": (TensorProto.FLOAT, [1, 80, 3000])}))
        self.assert_refused("1x80x3000, which is not a waveform", "sounds")


if __name__ == "__main__":
    unittest.main()
