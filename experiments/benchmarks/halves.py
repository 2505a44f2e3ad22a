"""Checks float16 exports, and shows whether a model overflows float16, which ends at 65,504.

The loss is relative L2 on check.npz, without padding. The largest activation is the original's, on
samples.npz. `make_exports.py MODELS t5_encoder-script t5_decoder-script --check` makes T5-small.
"""

import numpy as np
import onnx
from contest import Case, cases, make_parser, print_headings, print_row
from judge import feeds_in, outputs, relative_l2
from peers import MASK_VALUE, onnxruntime_session

PRODUCTS = {"Conv", "Gemm", "MatMul"}
FLAGS = ["--schemes", "fp32,fp16", "--cost", "size", "--metric", "l2"]


def largest_activations(case: Case) -> dict[str, float]:
    """By the operator that makes them. Masks are left out, since they may as well be infinite."""
    model = onnx.load(case.model)
    makers = {name: node.op_type for node in model.graph.node for name in node.output if name}
    shown = {output.name for output in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in makers.keys() - shown)
    session = onnxruntime_session(model.SerializeToString(), optimises=False)
    largest: dict[str, float] = {}
    for feed in feeds_in(case.samples):
        for maker, values in zip(makers.values(), session.run(list(makers), feed), strict=True):
            if maker != "Constant" and isinstance(values, np.ndarray) and values.dtype.kind == "f":
                peak = np.abs(values).max(where=values > MASK_VALUE, initial=0)
                largest[maker] = max(largest.get(maker, 0), float(peak))
    return largest


def describe_activations(case: Case) -> list[str]:
    largest = case.kept("activations", lambda: largest_activations(case))
    maker = max(largest, key=largest.get)
    product = max(largest.get(one, 0) for one in PRODUCTS)
    return [f"{largest[maker]:,.0f}, from {maker}", f"{product:,.0f}"]


def describe_export(case: Case) -> list[str]:
    file, result = case.export("fp16", FLAGS)
    got = list(outputs(file, case.check))
    return [
        f"{file.stat().st_size / case.model.stat().st_size:.3f}",
        f"{result['criteria']['max_accuracy_loss']:.2%}",
        f"{relative_l2(got, outputs(case.model, case.check)):.3%}",
        str(sum(np.count_nonzero(~np.isfinite(output)) for output in got)),
    ]


def main() -> None:
    parser = make_parser(__doc__, "dinov2,t5_encoder-script,t5_decoder-script")
    parser.add_argument("--only-activations", action="store_true", help="do not run Assay")
    options, flags = parser.parse_known_args()
    judged = [] if options.only_activations else ["size", "budget", "loss", "NaN or infinite"]
    print_headings("model", "largest activation", "largest from a product", *judged)
    for case in cases(options, flags):
        print_row(
            case.name, *describe_activations(case), *(describe_export(case) if judged else [])
        )


if __name__ == "__main__":
    main()
