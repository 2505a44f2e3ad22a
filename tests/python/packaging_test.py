"""What a newcomer is told to do works."""

import os
import re
import subprocess
import sys
import unittest

from support import ROOT, FolderCase, command

import assay

GUIDE = (ROOT / "docs" / "python.md").read_text()


class PackagingTest(FolderCase):
    def test_the_guide_and_a_failed_build_name_every_library(self):
        listed = (ROOT / "packages.txt").read_text()
        needed = set(re.search(r"# Engine and command\n(.*?)\n\n", listed, re.DOTALL)[1].split())
        for text in (GUIDE, (ROOT / "pyproject.toml").read_text()):
            self.assertEqual(needed - set(text.split()), set())

    def test_the_guides_examples_run(self):
        os.symlink(ROOT / "datasets", "datasets")
        script = "".join(re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL))
        run = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertTrue(os.path.exists("small.onnx"))

    def test_the_command_is_of_the_same_version(self):
        self.assertIn(assay.__version__, command("--version").stdout)

    def test_importing_it_brings_in_no_framework(self):
        script = "import sys, assay; print({'onnx', 'onnxruntime', 'torch'} & set(sys.modules))"
        self.assertEqual(subprocess.check_output([sys.executable, "-B", "-c", script]), b"set()\n")


if __name__ == "__main__":
    unittest.main()
