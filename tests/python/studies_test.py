"""Each study is a function that does what its command does."""

import ast
import gc
import inspect
import json
import keyword
import os
import re
import tempfile
import typing
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import numpy as np
from support import (
    REPEATABLE,
    FolderCase,
    classifier,
    command,
    distance,
    reference_session,
)

import assay

FLAGS = ("--cost", "bitops", "--runtime", "assay", "--max-loss", 0.2)


def plan(model="model.onnx", samples="samples.npz", **options):
    return assay.precision(model, samples=samples, **{"max_loss": 0.2, **REPEATABLE, **options})


def schemes(result):
    return {node.name: node.scheme for node in result.nodes}


class StudiesTest(FolderCase):
    def test_each_command_is_a_function_and_each_flag_a_documented_keyword(self):
        names = re.findall(r"^  ([a-z]+)  ", command("--help").stdout, re.MULTILINE)
        self.assertIn("precision", names)
        stub = ast.parse(Path(assay.__file__).with_name("_studies.pyi").read_text())
        stubs = {one.name: one.args for one in stub.body if isinstance(one, ast.FunctionDef)}
        self.assertEqual(list(stubs), names)
        for name in names:
            function = getattr(assay, name)
            flags = re.findall(r"^  --([\w-]+)", command(name, "--help").stdout, re.MULTILINE)
            wanted = {flag.replace("-", "_") + "_" * keyword.iskeyword(flag) for flag in flags}
            # These two choose what is printed, as to_dict() and text() do.
            wanted = wanted - {"json", "details"} | {"progress"}
            keywords = inspect.getfullargspec(function).kwonlyargs
            self.assertEqual(set(keywords), wanted)
            self.assertEqual([one.arg for one in stubs[name].kwonlyargs], keywords)
            for parameter in typing.get_type_hints(function).keys() - {"return"}:
                self.assertRegex(function.__doc__, rf"\n +{parameter}: \S")

    def test_a_result_has_the_commands_text_and_files(self):
        os.mkdir("theirs")
        files = ("--save", "theirs/plan.json", "--report", "theirs/plan.csv")
        printed = command("precision", "model.onnx", "--samples", "samples.npz", *FLAGS, *files)
        result = plan()
        result.save("plan.json")
        result.report("plan.csv")
        self.assertEqual(str(result), printed.stdout)
        for name in ("plan.json", "plan.csv"):
            self.assertEqual(Path(name).read_bytes(), Path("theirs", name).read_bytes(), name)
        # An archive has the time of day in it.
        np.testing.assert_equal(dict(np.load("plan.npz")), dict(np.load("theirs/plan.npz")))
        self.assertEqual(result.to_dict(), json.loads(Path("plan.json").read_text()))
        self.assertEqual(assay.load("theirs/plan.json"), result)

    def test_fields_are_attributes_with_the_types_that_the_stubs_declare(self):
        def check(record):
            for name, annotation in typing.get_type_hints(type(record)).items():
                if name.startswith("_"):
                    continue
                value = getattr(record, name)
                first = value[0] if isinstance(value, list) and value else value
                if name not in record:
                    self.assertIsNone(value)
                elif isinstance(first, assay.Record):
                    self.assertIn(type(first).__name__, str(annotation))
                    check(first)
                elif annotation in (int, float, str, bool):
                    self.assertIsInstance(value, annotation, name)

        result = plan()
        check(result)
        self.assertEqual(result.plan.loss, result.to_dict()["plan"]["loss"])
        self.assertEqual(result.nodes[0].name, "hidden")
        self.assertIsNone(result.nodes[0].fused_into)
        self.assertIsNone(result.failure)
        with self.assertRaises(AttributeError):
            _ = result.plan.sppedup

    def test_lists_dicts_and_shapes_become_words(self):
        result = plan(pin={"hid*": "fp32"}, schemes=["fp32", "int8"], seed=np.int64(5))
        self.assertEqual((schemes(result)["hidden"], schemes(result)["scores"]), ("fp32", "int8"))
        self.assertEqual(result.provenance.seed, 5)
        listed = assay.inspect(self.model, shape={"x": (7, 32)})
        self.assertEqual(listed.nodes[0].output_shapes, [[7, 64]])

    def test_other_studies_take_what_is_in_memory(self):
        (tensor,) = assay.analyze(np.diag([8.0, 4, 2])).tensors
        self.assertAlmostEqual(tensor.condition_number, 4)
        assay.infer(self.model, samples=self.x, plan=plan(), outputs="planned.npz")
        (exact,) = reference_session(self.model).run(None, {"x": self.x})
        self.assertTrue(1e-3 < distance(np.load("planned.npz")["y"][:, 0], exact) < 0.2)
        compared = assay.report([plan(), plan(max_loss=0)])
        self.assertNotIn(tempfile.gettempdir() + "/assay-", json.dumps(compared.to_dict()))

    def test_a_notebook_gets_tables_and_plots_in_which_names_stay_text(self):
        name = "<script>alert(1)</script>"
        html = plan(classifier(name))._repr_html_()
        self.assertIn("&lt;script&gt;alert(1)", html)
        self.assertNotIn("<script", html)
        self.assertIn("<table", html)
        ElementTree.fromstring(re.search("<svg.*?</svg>", html, re.DOTALL)[0])

    def test_temporary_files_are_never_shown_and_go_with_the_result(self):
        os.mkdir("scratch")
        with mock.patch("tempfile.tempdir", str(self.folder / "scratch")):
            result = plan(self.model, self.x, save="plan.json", report="plan.html")
            result.export("small.onnx")
            with self.assertRaisesRegex(assay.InputError, '^<samples>, sample 1: "x" has NaN'):
                plan(self.model, np.float32([[0] * 32, [np.nan] * 32]))
        self.assertEqual([one.path for one in result.provenance.inputs], ["<model>", "<samples>"])
        saved = [Path(name).read_text() for name in ("plan.json", "plan.html")]
        for shown in (
            result.text(details=True),
            result._repr_html_(),
            str(result.to_dict()),
            *saved,
        ):
            self.assertNotIn("scratch", shown)
        del result
        gc.collect()
        self.assertEqual(os.listdir("scratch"), [])

    def test_an_export_is_the_commands_whenever_it_is_made(self):
        command("precision", "model.onnx", "--samples", "samples.npz", *FLAGS, "--export", "a.onnx")
        result = plan(save="plan.json")
        plan(self.model, self.x).save("memory.json")
        assay.load("plan.json").export("b.onnx")
        with self.assertRaisesRegex(assay.InputError, "in memory: give model="):
            assay.load("memory.json").export("c.onnx")
        assay.load("memory.json").export("c.onnx", model=self.model, samples=self.x)
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        result.export("../d.onnx")
        wanted = Path("../a.onnx").read_bytes()
        self.assertEqual(result["export"].bytes, len(wanted))
        for name in "bcd":
            self.assertEqual(Path(f"../{name}.onnx").read_bytes(), wanted, name)

    def test_no_output_overwrites_an_input(self):
        before = [Path(name).read_bytes() for name in ("model.onnx", "samples.npz")]
        result = plan(save="plan.json")
        os.symlink("model.onnx", "link.csv")
        for overwrite in (
            lambda: plan(export="model.onnx"),
            lambda: result.export("model.onnx"),
            lambda: result.export("samples.npz"),
            lambda: result.save("model.onnx"),
            lambda: result.save("samples.json"),
            lambda: result.report("link.csv"),
            lambda: assay.load("plan.json").save("model.onnx"),
            lambda: assay.load("plan.json").export("plan.json"),
        ):
            with self.assertRaisesRegex(assay.InputError, "overwritten|replace"):
                overwrite()
        self.assertEqual(
            [Path(name).read_bytes() for name in ("model.onnx", "samples.npz")], before
        )

    def test_one_calls_input_may_be_a_later_calls_output(self):
        plan(export="small.onnx", save="plan.json")
        assay.infer("small.onnx", samples="samples.npz")
        assay.infer("model.onnx", samples="samples.npz", plan="plan.json")
        plan(max_loss=0, export="small.onnx", save="plan.json")
        self.assertEqual(assay.load("plan.json").plan.loss, 0)

    def test_mistakes_are_exceptions(self):
        for options, kind, message in (
            ({"max_los": 0.1}, TypeError, "max_los"),
            ({"max_loss": "much"}, assay.InputError, "not a number"),
            ({"metric": "psnr"}, ValueError, "psnr"),
            ({"model": "absent.onnx"}, assay.InputError, "absent.onnx"),
            ({"model": "model.onnx\0.old"}, assay.InputError, "null"),
            ({"model": b"junk"}, assay.InputError, "^<model>"),
            ({"model": 3}, TypeError, "model takes"),
            ({"save": "absent/plan.json"}, assay.InputError, "absent"),
        ):
            with self.assertRaisesRegex(kind, message):
                plan(**options)

    def test_workers_and_trials_run_in_this_python(self):
        Path("trial.toml").write_text(
            '[[study]]\ncommand = "precision"\nmodel = "model.onnx"\nsamples = "samples.npz"\n'
            'runtime = "onnxruntime"\n'
        )
        with mock.patch.dict(os.environ, PATH="", ASSAY_PYTHON=""):
            self.assertIsNone(assay.run("trial.toml", out="trials").failure)
            direct = assay.precision(self.model, samples=self.x, runtime="onnxruntime")
            self.assertFalse(os.environ.get("ASSAY_PYTHON"))
        trial = assay.load(next(Path("trials").rglob("*precision*.json")))
        self.assertEqual((direct.runtime.name, trial.runtime.name), ("onnxruntime",) * 2)


if __name__ == "__main__":
    unittest.main()
