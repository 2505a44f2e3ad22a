"""A study that is one file and one line appears in every front end, with each of its options."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path


class ToyTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assay(self, *words, status=0):
        done = subprocess.run(
            [os.environ["ASSAY_COMMAND"], *words],
            cwd=self.folder,
            env={"PATH": ""},  # An installed window would not know the toy.
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def test_it_is_a_command(self):
        self.assertIn("Add up whole numbers", self.assay("--help"))
        self.assertIn("Multiply each of them by this. Default: 1", self.assay("toy", "--help"))
        self.assertIn("The sum is 55.", self.assay("toy"))
        result = json.loads(self.assay("toy", "--terms", "3", "--scale-by", "2", "--json"))
        self.assertEqual(result["sums"], [2, 6, 12])
        self.assertEqual(result["provenance"]["options"], {"terms": "3", "scale-by": "2"})
        self.assertIn("--terms 0: give a whole number", self.assay("toy", "--terms=0", status=2))

    def test_the_terminal_keeps_long_tables_behind_a_flag(self):
        self.assertNotIn("1225", self.assay("toy", "--terms", "50"))
        self.assertIn("1225", self.assay("toy", "--terms", "50", "--details"))

    def test_its_saved_result_gives_reports(self):
        self.assay("toy", "--terms", "3", "--save", "toy.json")
        self.assay("report", "toy.json", "--report", "toy.csv")
        self.assertEqual((self.folder / "toy.csv").read_text(), "terms,sum\n1,1\n2,3\n3,6\n")
        self.assay("report", "toy.json", "--report", "toy.html")
        page = (self.folder / "toy.html").read_text()
        for part in ("The sum is 6.", "<polyline", "assay toy --terms 3"):
            self.assertIn(part, page)

    def test_its_options_are_keys_of_an_experiment(self):
        (self.folder / "toy.toml").write_text(
            '[[study]]\ncommand = "toy"\nterms = 4\n[study.grid]\nscale_by = [1, 0.5]\n'
        )
        result = json.loads(self.assay("run", "toy.toml", "--out", "out", "--json"))
        self.assertEqual([each["measures"][0]["mean"] for each in result["summary"]], [10, 5])

    @unittest.skipUnless("PYTHONPATH" in os.environ, "this build has no Python package")
    def test_it_is_a_python_function(self):
        import assay

        self.assertIn("Multiply each of them by this", assay.toy.__doc__)
        result = assay.toy(terms=3, scale_by=2)
        self.assertEqual(list(result.sums), [2, 6, 12])
        self.assertIn("<polyline", result._repr_html_())

    def test_it_is_in_the_manual(self):
        page = self.assay("--reference").split("## assay toy")[1]
        self.assertIn("| `--scale-by X` | Multiply each of them by this | 1 |", page)
        self.assertIn("| `sums` | list of float | After each term |", page)


if __name__ == "__main__":
    unittest.main()
