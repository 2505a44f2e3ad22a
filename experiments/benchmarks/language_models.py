"""Sets Assay against ONNX Runtime's 4-bit MatMulNBits and llama.cpp, in size and KL divergence.

Assay is given each rival's bytes, and MatMulNBits' KL on samples.npz; check.npz only judges. The
rivals are at their defaults, but Gemm nodes are first split, or MatMulNBits would change nothing in
GPT-2. GGUF files run in llama.cpp, and count their tokenizer in their bytes. The unquantised one
shows how much of their KL is due to the other runtime.
"""

import argparse
import functools
import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import llama_files
import onnx
import size_plot
from contest import MB, Case, cases, make_parser, print_headings, print_row
from judge import Outputs, mean_kl, outputs
from size_plot import Point

HUB_NAMES = {"smollm": "HuggingFaceTB/SmolLM2-135M-Instruct"}
NBITS = "MatMulNBits"
MATCHED_IN_SIZE = (NBITS, "Q4_K_M", "Q8_0")
POINTS_FILE = "points.json"


def count_weights(model: Path) -> int:
    """A tied table counts once, even in a file that also holds its transpose."""
    found = set()
    for tensor in onnx.load(model).graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            values = onnx.numpy_helper.to_array(tensor)
            found.add((values.size, float(values.max(initial=0)), int(values.view("u4").sum())))
    return sum(size for size, _, _ in found)


class Contest:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.weights: int = case.kept("weights", lambda: count_weights(case.model))

    def kl(self, logits: Callable[[Path], Outputs], samples: Path) -> float:
        return mean_kl(logits(samples), outputs(self.case.model, samples))

    def point(self, maker: str, label: str, file: Path, kl: float) -> Point:
        size = file.stat().st_size
        return Point(maker, label, size, size * 8 / self.weights, kl)

    def rival(
        self, maker: str, label: str, file: Path, logits: Callable[[Path, Path], Outputs]
    ) -> Point:
        splits = self.case.samples, self.case.check
        on_samples, on_check = self.case.kept(
            file.stem, lambda: [self.kl(functools.partial(logits, file), one) for one in splits]
        )
        return self.point(maker, label, file, on_check)._replace(kl_on_samples=on_samples)

    def rivals(self, llama: Path | None) -> Iterator[Point]:
        yield self.rival("ONNX Runtime", NBITS, self.case.rival("nbits"), outputs)
        if llama and (hub_name := HUB_NAMES.get(self.case.name)):
            for kind in (llama_files.UNQUANTISED, *llama_files.KINDS):
                file = llama_files.gguf_file(self.case, llama, hub_name, kind)
                logits = functools.partial(llama_files.logits, llama)
                yield self.rival("llama.cpp", kind, file, logits)

    def ours(self, label: str, name: str, *flags: str) -> Point:
        file, _ = self.case.export(name, ["--metric", "kl", *flags])
        kl = self.kl(functools.partial(outputs, file), self.case.check)
        return self.point("Assay", label, file, kl)

    def entries(
        self, rivals: list[Point], more_bits: list[float]
    ) -> Iterator[tuple[Point, Point | None]]:
        """Each with the rival that set its goal."""
        for rival in rivals:
            name = rival.label
            if name in MATCHED_IN_SIZE:
                flags = ["--max-size", str(rival.size)]
                yield self.ours(f"at {name}'s size", f"size-{name}", *flags), rival
            if name == NBITS:
                flags = ["--cost", "size", "--max-loss", str(rival.kl_on_samples)]
                yield self.ours(f"within {name}'s KL", f"kl-{name}", *flags), rival
        for bits in more_bits:
            size = math.floor(bits * self.weights / 8)
            yield self.ours(f"at {bits:g} bits", f"bits-{bits:g}", "--max-size", str(size)), None


def print_point(model: str, point: Point, rival: Point | None = None) -> None:
    print_row(
        model,
        f"{point.maker}, {point.label}",
        f"{point.size / MB:.2f}",
        f"{point.bits:.2f}",
        "" if point.kl_on_samples is None else f"{point.kl_on_samples:.3g}",
        f"{point.kl:.3g}",
        f"{point.size / rival.size:.2f}" if rival else "",
        f"{point.kl / rival.kl:.3f}" if rival else "",
    )


def compete(case: Case, options: argparse.Namespace) -> None:
    contest = Contest(case)
    rivals = []
    for rival in contest.rivals(options.llama):
        print_point(case.name, rival)
        rivals.append(rival)
    points = [rival for rival in rivals if rival.label != llama_files.UNQUANTISED]
    if not options.rivals_only:
        more_bits = [float(bits) for bits in options.bits.split(",") if bits]
        for point, goal in contest.entries(rivals, more_bits):
            print_point(case.name, point, goal)
            points.append(point)
    (case.work / POINTS_FILE).write_text(json.dumps(points))


def main() -> None:
    parser = make_parser(__doc__, "distilgpt2,smollm")
    parser.add_argument("--llama", type=Path, metavar="PREFIX", help="see llama_files.py")
    parser.add_argument("--bits", default="5,7.5", help="more sizes, per weight (%(default)s)")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="of each model's last run in WORK")
    parser.add_argument("--rivals-only", action="store_true", help="do not run Assay")
    options, flags = parser.parse_known_args()
    sizes, ratios = ("MB", "bits per weight"), ("size over the rival's", "KL over the rival's")
    print_headings("model", "file", *sizes, "KL on the samples", "KL", *ratios)
    for case in cases(options, flags):
        compete(case, options)
    for file in sorted(options.work.glob("*/Q4_K_M.gguf")):
        print(f"\nTensors in {file.parent.name}'s Q4_K_M: {llama_files.tensor_types(file)}.")
    if options.plot:
        panels = {
            file.parent.name: [Point(*fields) for fields in json.loads(file.read_text())]
            for file in sorted(options.work.glob(f"*/{POINTS_FILE}"))
        }
        size_plot.draw(panels, options.plot)


if __name__ == "__main__":
    main()
