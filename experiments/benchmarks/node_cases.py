"""Runs the node cases of the installed onnx package in Assay and in ONNX Runtime.

Usage: python node_cases.py [--names]. It needs the assay package, onnx and onnxruntime.
"""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import assay

# Their results are whatever NumPy's random numbers made them.
RANDOM_CASES = ("test_bernoulli", "test_training_dropout")
# ONNX's own runner allows a bfloat16 result this much.
BFLOAT16_RTOL = 2**-6
# Where the expected values were rounded at every step, a better answer can miss their tolerance.
# It is then "near" if it is within so many roundings of the largest value.
NEAR_ROUNDINGS = 8


@dataclass
class Case:
    name: str
    model: bytes
    feed: dict[str, Any]
    expected: list[Any]
    rtol: float
    atol: float


def is_narrow(port: onnx.ValueInfoProto) -> bool:
    """Whether NumPy lacks its type."""
    return bool(port.type.tensor_type.elem_type >= TensorProto.BFLOAT16)


def as_array(value: Any) -> Any:
    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    return value if value is None or isinstance(value, list) else np.asarray(value)


def prepared(case: Any) -> Case:
    """Neither runtime takes a narrow type from NumPy, so those become weights, or are widened."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    inputs, outputs = case.data_sets[0]
    feed = {}
    for port, value in list(zip(graph.input, map(as_array, inputs), strict=True)):
        if is_narrow(port):
            graph.initializer.append(numpy_helper.from_array(value, port.name))
            graph.input.remove(port)
        else:
            feed[port.name] = value
    for port in filter(is_narrow, graph.output):
        wide = port.name + "/wide"
        graph.node.append(helper.make_node("Cast", [port.name], [wide], to=TensorProto.FLOAT))
        port.name, port.type.tensor_type.elem_type = wide, TensorProto.FLOAT
    expected = [as_array(value) for value in outputs]
    return Case(case.name, model.SerializeToString(), feed, expected, case.rtol, case.atol)


def standard_cases() -> Iterator[Case]:
    """Leaves out strings, training and ai.onnx.ml."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases()
    for case in cases:
        assert case.model is not None
        ports = [*case.model.graph.input, *case.model.graph.output]
        if any(opset.domain not in ("", "ai.onnx") for opset in case.model.opset_import):
            continue
        if any(port.type.tensor_type.elem_type == TensorProto.STRING for port in ports):
            continue
        if not case.name.startswith(RANDOM_CASES):
            yield prepared(case)


def agrees(got: Any, wanted: Any, rtol: float, atol: float, roundings: int = 0) -> bool:
    if isinstance(wanted, list):
        return len(got) == len(wanted) and all(
            agrees(one, other, rtol, atol, roundings)
            for one, other in zip(got, wanted, strict=True)
        )
    if wanted is None or got is None:
        return got is wanted
    is_half = wanted.dtype.name in ("bfloat16", "float16")
    if got.shape != wanted.shape or (got.dtype != wanted.dtype and wanted.dtype.isbuiltin == 1):
        return False
    if wanted.dtype.kind in "iub":
        return bool(np.array_equal(got, wanted))
    exact = wanted.astype(np.float64)
    if wanted.dtype.name == "bfloat16":
        rtol = max(rtol, BFLOAT16_RTOL)
    if is_half or wanted.dtype == np.float32:
        largest = np.abs(exact[np.isfinite(exact)]).max(initial=0)
        atol += roundings * float(ml_dtypes.finfo(wanted.dtype).eps) * largest
    return bool(np.allclose(got.astype(np.float64), exact, rtol, atol, equal_nan=True))


def run_in_assay(case: Case) -> list[Any] | None:
    try:
        return list(assay.InferenceSession(case.model).run(None, case.feed))
    except assay.InputError:
        return None


def run_in_peer(case: Case) -> list[Any] | None:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    try:
        return list(onnxruntime.InferenceSession(case.model, options).run(None, case.feed))
    except Exception:  # Its errors have no other base class.
        return None


def verdict(case: Case, got: list[Any] | None, theirs: list[Any] | None) -> str:
    if got is None:
        return "refused"
    if agrees(got, case.expected, case.rtol, case.atol):
        return "passed"
    if agrees(got, case.expected, case.rtol, case.atol, NEAR_ROUNDINGS):
        return "near"
    # As for a cast out of range, which ONNX leaves undefined.
    return "as the peer" if theirs and agrees(got, theirs, case.rtol, case.atol) else "wrong"


def verdicts() -> dict[str, tuple[str, str]]:
    """Assay's and ONNX Runtime's, by the case's name."""
    found = {}
    for case in standard_cases():
        ours, theirs = run_in_assay(case), run_in_peer(case)
        found[case.name] = verdict(case, ours, theirs), verdict(case, theirs, ours)
    return found


def main() -> None:
    found = verdicts()
    print(f"{len(found)} cases of onnx {onnx.__version__}")
    for place, title in enumerate(["Assay", f"ONNX Runtime {onnxruntime.__version__}"]):
        counts = Counter(pair[place] for pair in found.values())
        print(f"{title}: " + ", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
    if "--names" in sys.argv:
        for name, (ours, theirs) in sorted(found.items()):
            if ours != "passed":
                print(f"{name}: {ours}; in ONNX Runtime, {theirs}")


if __name__ == "__main__":
    main()
