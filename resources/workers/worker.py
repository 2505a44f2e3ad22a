"""Holds sessions of ONNX Runtime or OpenVINO for Assay, which talks to it over stdin and stdout.

It needs only NumPy and the runtime, so it can be copied to another machine and started there:

    assay precision MODEL --samples S --runtime onnxruntime --worker 'ssh board python3 worker.py'

Each message is a line of JSON and then as many bytes as its "size" says. Assay's manual has the
requests, under "Runtimes".
"""

from __future__ import annotations

import ctypes
import json
import os
import platform
import select
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import IO, Any

PROTOCOL = 1
# A profile records every kernel of every run.
MOST_PROFILED_RUNS = 5
# A run this long warms its own caches in a negligible share of its time.
SELF_WARMING_MS = 40
# Other threads' time is counted only at the kernel's ticks, which may be this far apart.
IDLE_CHECK_SECONDS = 0.01
MOST_IDLE_CHECKS = 25

Message = dict[str, Any]
Feed = dict[str, Any]

# The time of one of these is that of the nodes inside it.
CONTROL_FLOW = ("If", "Loop", "Scan")


class OnnxRuntime:
    """Also TensorRT, as one of its execution providers."""

    CONVERTERS = ("QuantizeLinear", "DequantizeLinear", "Reorder", "Transpose", "Memcpy")

    def __init__(self, provider: str, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.library = onnxruntime
        self.version = str(onnxruntime.__version__)
        self.threads = threads
        available = onnxruntime.get_available_providers()
        names = (provider.lower(), provider.lower() + "executionprovider")
        self.provider = next((one for one in available if one.lower() in names), "")
        if not self.provider:
            raise LookupError(f"ONNX Runtime has no {provider} here, only {', '.join(available)}")

    def load(self, model: bytes | Path, profiles: bool) -> OnnxRuntimeSession:
        return OnnxRuntimeSession(self, model, profiles)


class OnnxRuntimeSession:
    def __init__(self, runtime: OnnxRuntime, model: bytes | Path, profiles: bool) -> None:
        options = runtime.library.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = runtime.threads
        # Otherwise subnormal weights make the original slow, and any export look fast.
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        # A session's threads must stop spinning before the next can be timed, and by default that
        # takes many times as long as a turn. Within a run, and between two, they still spin.
        options.add_session_config_entry("session.intra_op.spin_duration_us", "1000")
        # The profile gets a name that goes at once, so that a killed worker leaves no file.
        with tempfile.TemporaryDirectory() as folder:
            options.enable_profiling = profiles
            options.profile_file_prefix = str(Path(folder) / "profile")
            settings = {"trt_int8_enable": True} if runtime.provider.startswith("Tensorrt") else {}
            self.session = runtime.library.InferenceSession(
                model, options, providers=[(runtime.provider, settings)], enable_fallback=False
            )
            self.events = [file.open() for file in Path(folder).iterdir()]
        if runtime.provider not in self.session.get_providers():
            raise RuntimeError(f"{runtime.provider} did not start")
        # It keeps these only in order to start again on another provider.
        self.session._model_bytes = None
        self.halves = {port.name for port in self.session.get_inputs() if "float16" in port.type}
        self.runs = 0
        self.turns: list[range] = []

    def run(self, feed: Feed) -> list[Any]:
        self.runs += 1
        return list(self.session.run(None, feed))

    def start_turn(self) -> None:
        self.turns.append(range(self.runs, self.runs))

    def end_turn(self) -> None:
        self.turns[-1] = range(self.turns[-1].start, self.runs)

    def kernels(self) -> list[Message]:
        self.session.end_profiling()
        kernels: dict[str, Message] = {}
        runs: dict[str, list[float]] = defaultdict(lambda: [0.0] * self.runs)
        run = 0
        for event in json.load(self.events[0]):
            run += event["name"] == "model_run"
            details = event.get("args", {})
            if not event["name"].endswith("_kernel_time") or details["op_name"] in CONTROL_FLOW:
                continue
            first_input = next(iter(details.get("input_type_shape") or [{}]))
            is_bytes = bool({"uint8", "int8"} & set(first_input))
            kind = details["op_name"]
            is_plain = not is_bytes or any(word in kind for word in ("Q", "Integer", "quantize"))
            kernels[event["name"]] = {
                "kernel": kind if is_plain else f"{kind} on 8 bits",
                "names": [event["name"]],
                "converts": kind.startswith(OnnxRuntime.CONVERTERS),
            }
            runs[event["name"]][run] += event["dur"] / 1000
        for name, kernel in kernels.items():
            kernel["ms"] = [statistics.median(runs[name][i] for i in turn) for turn in self.turns]
        return list(kernels.values())


class OpenVino:
    def __init__(self, provider: str, threads: int) -> None:
        # Merely importing its converter sends telemetry, and it does without one.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        import openvino

        self.core = openvino.Core()
        self.version = openvino.get_version().split("-")[0]
        self.provider = provider.upper()
        devices = self.core.available_devices
        if not any(device.split(".")[0] == self.provider.split(".")[0] for device in devices):
            raise LookupError(f"OpenVINO has no {provider} here, only {', '.join(devices)}")
        self.settings: Message = {}
        if self.provider == "CPU":
            # On some CPUs it would otherwise compute in bfloat16.
            self.settings = {"INFERENCE_PRECISION_HINT": "f32", "CPU_DENORMALS_OPTIMIZATION": True}
            if threads > 0:
                self.settings["INFERENCE_NUM_THREADS"] = threads

    def load(self, model: bytes | Path, profiles: bool) -> OpenVinoSession:
        settings = {**self.settings, "PERF_COUNT": profiles}
        compiled = self.core.compile_model(self.core.read_model(model), self.provider, settings)
        return OpenVinoSession(compiled, profiles)


class OpenVinoSession:
    def __init__(self, compiled: Any, profiles: bool) -> None:
        self.compiled = compiled
        self.request = compiled.create_infer_request()
        self.profiles = profiles
        halves = [port for port in compiled.inputs if port.element_type.get_type_name() == "f16"]
        self.halves = {name for port in halves for name in port.names}
        self.runs = 0
        self.before = self.totals()
        self.turns: list[dict[str, float]] = []

    def run(self, feed: Feed) -> list[Any]:
        self.runs += 1
        return list(self.request.infer(feed).to_tuple())

    def totals(self) -> tuple[int, dict[str, float]]:
        """Its counters give the mean over all runs so far."""
        counters = self.request.profiling_info if self.profiles and self.runs else []
        return self.runs, {
            one.node_name: 1000 * one.real_time.total_seconds() * self.runs for one in counters
        }

    def start_turn(self) -> None:
        self.before = self.totals()

    def end_turn(self) -> None:
        (first, before), (last, after) = self.before, self.totals()
        self.turns.append(
            {name: max(ms - before.get(name, 0), 0) / (last - first) for name, ms in after.items()}
        )

    def kernels(self) -> list[Message]:
        kernels = []
        for node in self.compiled.get_runtime_model().get_ordered_ops():
            facts = {key: node.rt_info[key].astype(str) for key in node.rt_info}
            kind = facts["layerType"]
            if kind in ("Const", "Input", "Output"):
                continue
            names = [node.friendly_name, *facts["originalLayersNames"].split(",")]
            kernels.append(
                {
                    "kernel": f"{kind} in {facts['runtimePrecision']}",
                    # The time of one of these is that of the nodes inside it, which are not listed.
                    "names": [] if kind in (*CONTROL_FLOW, "TensorIterator") else names,
                    "converts": kind in ("Reorder", "FakeQuantize", "Convert"),
                    "ms": [turn.get(node.friendly_name, 0) for turn in self.turns],
                }
            )
        return kernels


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    facts = {key.strip(): text.strip() for key, _, text in (line.partition(":") for line in lines)}
    if "cpu family" in facts:
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    name = facts.get("Model") or platform.processor() or platform.machine()
    # An Arm server has no model name, and only these numbers tell it from another.
    parts = sorted({line.split()[-1] for line in lines if line.startswith("CPU part")})
    if parts:
        return f"{name} (implementer {facts['CPU implementer']}, part {' + '.join(parts)})"
    return name


def wait_until_idle() -> None:
    """A session's threads spin for a while after its last run, and would slow the next one's."""
    for _ in range(MOST_IDLE_CHECKS):
        before = time.process_time()
        time.sleep(IDLE_CHECK_SECONDS)
        if time.process_time() - before < IDLE_CHECK_SECONDS / 4:
            return


class Worker:
    """Each public method answers the request of its name."""

    def __init__(self) -> None:
        self.runtime: OnnxRuntime | OpenVino
        self.sessions: dict[int, OnnxRuntimeSession | OpenVinoSession] = {}
        self.profiled: set[int] = set()
        self.latest_ms: dict[int, float] = {}
        self.latest = -1

    def hello(self, request: Message, _: bytes) -> tuple[Message, bytes]:
        name, provider, threads = request["runtime"], request["provider"], request["threads"]
        if request["protocol"] != PROTOCOL:
            raise ValueError("this worker is from another version of Assay")
        if name == "openvino":
            self.runtime = OpenVino(provider or "CPU", threads)
        else:
            usual = "TensorrtExecutionProvider" if name == "tensorrt" else "CPUExecutionProvider"
            self.runtime = OnnxRuntime(provider or usual, threads)
        through = "through ONNX Runtime " if name == "tensorrt" else ""
        version = through + self.runtime.version
        return {"version": version, "provider": self.runtime.provider, "cpu": cpu_name()}, b""

    def load(self, request: Message, model: bytes) -> tuple[Message, bytes]:
        if "data" in request:
            # Runtimes look for external data only beside a file. They keep what they need of it.
            with tempfile.TemporaryDirectory() as folder:
                path, end = Path(folder) / "model.onnx", len(model) - request["data"]["size"]
                path.write_bytes(model[:end])
                path.with_name(request["data"]["name"]).write_bytes(memoryview(model)[end:])
                session = self.runtime.load(path, request["profile"])
        else:
            session = self.runtime.load(model, request["profile"])
        self.sessions[request["session"]] = session
        if request["profile"]:
            self.profiled.add(request["session"])
        return {}, b""

    def drop(self, request: Message, _: bytes) -> tuple[Message, bytes]:
        del self.sessions[request["session"]]
        return {}, b""

    def run(self, request: Message, payload: bytes) -> tuple[Message, bytes]:
        outputs = self.sessions[request["session"]].run(self._feed(request, payload))
        arrays = [one.astype("float32") if one.dtype == "float16" else one for one in outputs]
        arrays = arrays[-request["outputs"] :]
        tensors = [{"type": one.dtype.name, "shape": one.shape} for one in arrays]
        return {"tensors": tensors}, b"".join(one.tobytes() for one in arrays)

    def time(self, request: Message, payload: bytes) -> tuple[Message, bytes]:
        number, feed = request["session"], self._feed(request, payload)
        session = self.sessions[number]
        most = MOST_PROFILED_RUNS if number in self.profiled else sys.maxsize

        def runs_for(ms: float) -> list[float]:
            runs: list[float] = []
            end = time.perf_counter() + ms / 1000
            while not runs or (len(runs) < most and time.perf_counter() < end):
                start = time.perf_counter()
                session.run(feed)
                runs.append(1000 * (time.perf_counter() - start))
            return runs

        if self.latest != number:
            wait_until_idle()
        if self.latest_ms.get(number, 0) < SELF_WARMING_MS:
            runs_for(request["ms"] / 2)
        session.start_turn()
        self.latest, self.latest_ms[number] = number, statistics.median(runs_for(request["ms"]))
        session.end_turn()
        return {"ms": self.latest_ms[number]}, b""

    def profile(self, request: Message, _: bytes) -> tuple[Message, bytes]:
        return {"kernels": self.sessions[request["session"]].kernels()}, b""

    def _feed(self, request: Message, payload: bytes) -> Feed:
        import numpy as np

        feed, offset = {}, 0
        for tensor in request["tensors"]:
            count = int(np.prod(tensor["shape"]))
            array = np.frombuffer(payload, tensor["type"], count, offset).reshape(tensor["shape"])
            offset += array.nbytes
            is_half = tensor["name"] in self.sessions[request["session"]].halves
            feed[tensor["name"]] = array.astype("float16" if is_half else array.dtype)
        return feed


def end_with(replies: IO[bytes]) -> None:
    """Ends the process once nothing reads its replies, even in the middle of a run."""
    watch = select.poll()
    watch.register(replies, 0)
    watch.poll()
    os._exit(0)


def keep_freed_memory() -> None:
    """Otherwise glibc returns each model's pages, and loading the next is mostly page faults."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, most_mappings = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(most_mappings, 0)


def main() -> None:
    keep_freed_memory()
    # Whatever a library prints must not pass for a reply.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if hasattr(select, "poll"):
        threading.Thread(target=end_with, args=[replies], daemon=True).start()
    worker = Worker()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        payload = sys.stdin.buffer.read(request["size"])
        try:
            reply, payload = getattr(worker, request["request"])(request, payload)
        except Exception as error:  # Runtimes raise types of their own.
            reply, payload = {"error": " ".join(str(error).split()) or repr(error)}, b""
        replies.write(json.dumps({**reply, "size": len(payload)}).encode() + b"\n" + payload)
        replies.flush()


if __name__ == "__main__":
    main()
