"""A worker may be anywhere, and whatever becomes of it, Assay says so and leaves nothing behind."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

import numpy as np
import onnx
from cases import WORKER, PlanCase, residual_network

START_WORKER = shlex.join([sys.executable, str(WORKER)])


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class WorkerTest(PlanCase):
    def setUp(self):
        super().setUp()
        self.prepare(residual_network(), count=16)

    def wait_until(self, condition):
        end = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), end)
            time.sleep(0.02)

    def start(self, *flags):
        """Returns Assay and its worker's number, once the worker has been asked to time a model."""
        spied = f"echo $$ > number; exec {START_WORKER} < <(tee asked)"
        script = f"exec bash -c {shlex.quote(spied)}"
        assay = subprocess.Popen(
            self.command("--worker", script, *flags),
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(assay.kill)
        asked = self.folder / "asked"
        self.wait_until(lambda: asked.exists() and b'"request":"time"' in asked.read_bytes())
        return assay, int((self.folder / "number").read_text())

    def check_end(self, assay, worker, status, message):
        printed, said = assay.communicate(timeout=120)
        self.assertEqual((assay.returncode, printed), (status, ""), said)
        self.assertRegex(said, message)
        self.assertFalse((self.folder / "export.onnx").exists())
        self.wait_until(lambda: not is_running(worker))

    def test_a_model_may_come_with_external_data(self):
        weights = np.arange(4096, dtype=np.float32)
        ports = [onnx.helper.make_tensor_value_info(name, 1, [4096]) for name in "xy"]
        add = onnx.helper.make_node("Add", ["x", "w"], ["y"])
        stored = onnx.numpy_helper.from_array(weights, "w")
        graph = onnx.helper.make_graph([add], "case", ports[:1], ports[1:], [stored])
        opsets = [onnx.helper.make_opsetid("", 17)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
        onnx.save(model, self.folder / "split.onnx", save_as_external_data=True, location="w.data")
        files = b"".join((self.folder / name).read_bytes() for name in ["split.onnx", "w.data"])
        data, x = (
            {"name": "w.data", "size": weights.nbytes},
            {"name": "x", "type": "float32", "shape": [4096]},
        )
        for runtime in ["onnxruntime", "openvino"]:
            messages = [
                (
                    {
                        "request": "hello",
                        "protocol": 1,
                        "runtime": runtime,
                        "provider": "",
                        "threads": 1,
                    },
                    b"",
                ),
                ({"request": "load", "session": 1, "profile": False, "data": data}, files),
                ({"request": "run", "session": 1, "outputs": 1, "tensors": [x]}, weights.tobytes()),
            ]
            asked = b"".join(
                json.dumps(fields | {"size": len(payload)}).encode() + b"\n" + payload
                for fields, payload in messages
            )
            done = subprocess.run([sys.executable, WORKER], input=asked, capture_output=True)
            self.assertTrue(done.stdout.endswith((2 * weights).tobytes()), done.stdout[:500])

    def refusal(self, *flags):
        done = subprocess.run(self.command(*flags), cwd=self.folder, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (2, 1), done.stderr)
        return done.stderr

    def test_it_works_behind_plain_pipes_and_a_login_banner(self):
        script = f"echo Welcome; mkdir elsewhere; cd elsewhere; cat | {START_WORKER} | cat"
        result = self.plan("--worker", script, "--pin", "*=int8", "--max-loss", "0.2")
        self.assertEqual(result["runtime"]["provider"], "CPUExecutionProvider")
        self.assertGreater(result["plan"]["time_ms"], 0)
        self.assertLess(self.export_loss(), 0.05)
        self.assertEqual(list((self.folder / "elsewhere").iterdir()), [])

    def test_one_that_is_killed(self):
        assay, worker = self.start()
        os.kill(worker, signal.SIGKILL)
        self.check_end(assay, worker, 1, "^assay: the ONNX Runtime worker was ended by signal 9")

    def test_one_that_hangs(self):
        assay, worker = self.start("--worker-timeout", "5")
        os.kill(worker, signal.SIGSTOP)
        self.check_end(assay, worker, 1, "worker gave no answer in 5 s .--worker-timeout")

    def test_it_ends_when_assay_is_interrupted(self):
        assay, worker = self.start()
        assay.send_signal(signal.SIGINT)
        self.check_end(assay, worker, 130, "interrupted")

    def test_it_ends_when_assay_is_killed(self):
        assay, worker = self.start()
        assay.kill()
        self.check_end(assay, worker, -signal.SIGKILL, "^$")

    def test_one_that_never_starts(self):
        self.assertIn("status 3: no route", self.refusal("--worker", "echo no route >&2; exit 3"))
        self.assertIn("other than replies", self.refusal("--worker", "yes"))
        self.assertIn("no answer", self.refusal("--worker", "sleep 99", "--worker-timeout", "1"))
        self.assertIn("has no abacus here, only", self.refusal("--provider", "abacus"))
        bare = shlex.join([sys.executable, "-S", str(WORKER)])
        self.assertIn("No module named 'onnxruntime'", self.refusal("--worker", bare))

    def test_it_loads_nothing_that_reports_home(self):
        check = (
            "import os, sys, worker; worker.OpenVino('CPU', 0); worker.OnnxRuntime('cpu', 0);"
            "assert 'openvino_telemetry' not in sys.modules;"
            "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
        )
        clean = {name: text for name, text in os.environ.items() if "TELEMETRY" not in name}
        subprocess.run(
            [sys.executable, "-B", "-c", check], cwd=WORKER.parent, env=clean, check=True
        )


if __name__ == "__main__":
    unittest.main()
