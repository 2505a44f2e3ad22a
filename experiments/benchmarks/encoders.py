"""Sets Assay against ONNX Runtime's quantize_dynamic, at its defaults, on text encoders.

Assay's budgets are the rival's loss on samples.npz, twice that and half. They limit an upper bound,
so its exports lose less than they allow. Loss is relative L2 without padding, and check.npz only
judges. Times are ratios between runs that alternate.
"""

import onnx
from contest import Case, cases, make_parser, print_headings, print_row
from judge import feeds_in, outputs, relative_l2
from peers import speedups

SHARES_OF_RIVALS_LOSS = (2.0, 1.0, 0.5)


def compete(case: Case, shares: tuple[float, ...]) -> None:
    rival = case.rival("dynamic")
    rivals_loss = case.kept(
        "dynamic",
        lambda: relative_l2(outputs(rival, case.samples), outputs(case.model, case.samples)),
    )
    entries = [("`quantize_dynamic`", f"({rivals_loss:.2%} on the samples)", rival)]
    for share in shares:
        budget = share * rivals_loss
        file, _ = case.export(f"loss-{share:g}", ["--metric", "l2", "--max-loss", str(budget)])
        entries.append((f"Assay, within {share:g}× its loss", f"{budget:.2%}", file))

    wanted = list(outputs(case.model, case.check))
    losses = [relative_l2(outputs(file, case.check), wanted) for _, _, file in entries]
    # The rival is the base, so that each ratio to it is of neighbouring turns.
    others = [onnx.load(file) for file in (case.model, *(file for _, _, file in entries[1:]))]
    original, *leads = speedups(onnx.load(rival), others, feeds_in(case.check)[0], "onnxruntime")
    for (label, allowed, _), loss, lead in zip(entries, losses, [1.0, *leads], strict=True):
        relative = f"{loss / losses[0]:.2f}", f"{lead / original:.2f}", f"{1 / lead:.2f}"
        print_row(case.name, label, allowed, f"{loss:.2%}", *relative)


def main() -> None:
    parser = make_parser(__doc__, "minilm,distilbert")
    parser.add_argument("--rivals-only", action="store_true", help="do not run Assay")
    options, flags = parser.parse_known_args()
    print_headings(
        "model", "file", "budget", "loss", "over the rival's", "speed-up", "time over the rival's"
    )
    for case in cases(options, flags):
        compete(case, () if options.rivals_only else SHARES_OF_RIVALS_LOSS)


if __name__ == "__main__":
    main()
