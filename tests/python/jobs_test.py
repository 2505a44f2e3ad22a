"""Long calls leave Python free, show progress, and stop when asked."""

import contextlib
import io
import os
import signal
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from support import REPEATABLE, FolderCase

import assay

# Hours of work, so that a test ends only if it is stopped.
ENDLESS = 10**9


class Enough(Exception):
    pass


class Screen(io.StringIO):
    """Interrupts the program once a bar has been drawn on it."""

    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal

    def write(self, text):
        super().write(text)
        if "Running" in text:
            raise KeyboardInterrupt


class JobsTest(FolderCase):
    def endless(self, **options):
        return assay.infer(self.model, samples=self.x, repeat=ENDLESS // 96, threads=1, **options)

    def test_ctrl_c_stops_the_work_and_writes_nothing(self):
        def interrupt(stage, fraction):
            if stage == "Running":
                os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threads = threading.active_count()
        with self.assertRaises(KeyboardInterrupt):
            self.endless(save="result.json", progress=interrupt)
        self.assertEqual(threading.active_count(), threads)
        self.assertFalse(os.path.exists("result.json"))
        self.assertEqual(assay.infer(self.model, samples=self.x, save="result.json").samples, 96)

    def test_python_runs_while_the_work_goes_on(self):
        fractions = set()

        def watch(stage, fraction):
            fractions.add(fraction)
            if len(fractions) == 4:
                raise Enough

        with self.assertRaises(Enough):
            self.endless(progress=watch)

    def test_a_terminal_and_a_notebook_get_a_bar_that_is_then_wiped(self):
        for redirect, screen, modules in (
            (contextlib.redirect_stderr, Screen(True), {}),
            (contextlib.redirect_stdout, Screen(False), {"ipykernel": None}),
        ):
            with redirect(screen), mock.patch.dict(sys.modules, modules):
                self.assertRaises(KeyboardInterrupt, self.endless)
            self.assertRegex(screen.getvalue(), r"\r\[#* *\] +\d+% Running *\r {30,}\r$")

    def test_studies_in_several_threads_take_turns(self):
        def plan(number):
            # Each writes what the others read, which they could not do at the same time.
            if number % 2:
                return assay.infer("small.onnx", samples=self.x).samples
            options = {"export": "small.onnx", "max_loss": 0.2, **REPEATABLE}
            return assay.precision("model.onnx", samples=self.x, **options).plan.loss

        loss = plan(0)
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(plan, range(8))), [loss, 96] * 4)


if __name__ == "__main__":
    unittest.main()
