"""Makes models of 3 GB in FOLDER, and has Assay inspect each, and quantise the float32 one.

That one keeps 2.2 GB in an embedding table, so that its export passes 2 GiB too. The others hold
their bytes in layers of float16, and of 4 bits. Weights are random. It needs 12 GB in FOLDER, and
onnx, onnxruntime and GNU time.
"""

import argparse
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from peers import onnxruntime_session

MODEL_BYTES = 3_000_000_000
TABLE_BYTES = 2_200_000_000
WIDTH = 2048
BLOCK = 32
TOKENS = 4
SAMPLES = 24


class Builder:
    """Writes each tensor as it comes, so that the model is never in memory."""

    def __init__(self, file: Path) -> None:
        self.file, self.data = file, file.with_suffix(".onnx.data")
        self.data.write_bytes(b"")
        self.weights: list[TensorProto] = []
        self.nodes: list[onnx.NodeProto] = []

    @property
    def size(self) -> int:
        return self.data.stat().st_size

    def weight(self, array: Any) -> str:
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=f"w{len(self.weights)}", data_type=kind, dims=array.shape)
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": self.data.name, "offset": self.size, "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        with self.data.open("ab") as file:
            array.tofile(file)
        self.weights.append(tensor)
        return str(tensor.name)

    def add(self, op: str, inputs: list[str], **attributes: Any) -> str:
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def save(self, output: str, kind: int) -> None:
        ids = helper.make_tensor_value_info("ids", TensorProto.INT64, [1, TOKENS])
        result = helper.make_tensor_value_info(output, kind, [1, TOKENS, WIDTH])
        graph = helper.make_graph(self.nodes, "large", [ids], [result], self.weights)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), self.file)


def make(file: Path, form: str) -> None:
    random = np.random.default_rng(0)
    dtype = np.dtype(np.float16 if form == "float16" else np.float32)

    def noise(rows: int, columns: int, scale: float) -> Any:
        values = random.random((rows, columns), np.float32)
        values -= 0.5
        values *= scale
        return values.astype(dtype, copy=False)

    model = Builder(file)
    rows = TABLE_BYTES // (4 * WIDTH) if form == "float32" else 1000
    x = model.add("Gather", [model.weight(noise(rows, WIDTH, 1)), "ids"])
    while model.size < MODEL_BYTES:
        if form == "4 bits":
            packed = random.integers(256, size=(WIDTH, WIDTH // BLOCK, BLOCK // 2), dtype=np.uint8)
            inputs = [x, model.weight(packed), model.weight(noise(WIDTH, WIDTH // BLOCK, 1e-3))]
            sizes = {"K": WIDTH, "N": WIDTH, "block_size": BLOCK}
            product = model.add("MatMulNBits", inputs, domain="com.microsoft", **sizes)
        else:
            product = model.add("MatMul", [x, model.weight(noise(WIDTH, WIDTH, 0.01))])
        x = model.add("Add", [x, model.add("Tanh", [product])])
    model.save(x, helper.np_dtype_to_tensor_dtype(dtype))


def measure(title: str, command: list[Any]) -> None:
    timed = ["/usr/bin/time", "-f", "%e %M", *command]
    done = subprocess.run(timed, capture_output=True, text=True, check=True)
    seconds, kib = done.stderr.split()[-2:]
    print(f"{title:20}{float(seconds):8.1f} s{int(kib) * 1024 / 1e6:8.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--assay", type=Path, default=Path("build/bin/assay"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for form in ["4 bits", "float16", "float32"]:
        model = options.folder / f"{form}.onnx"
        if not model.exists():
            make(model, form)
        measure(f"inspect {form}", [options.assay, "inspect", model])

    ids = np.random.default_rng(1).integers(100_000, size=(2 * SAMPLES, 1, TOKENS))
    samples, export = options.folder / "samples.npz", options.folder / "export.onnx"
    np.savez(samples, ids=ids[:SAMPLES])
    measure("export", [options.assay, "precision", model, "--samples", samples, "--export", export])
    wanted, got = (
        np.stack([session.run(None, {"ids": one})[0] for one in ids[SAMPLES:]])
        for session in map(onnxruntime_session, (model, export))
    )
    size = sum(file.stat().st_size for file in options.folder.glob("export.onnx*"))
    loss = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
    print(
        f"The export has {size / 1e9:.2f} GB, and in ONNX Runtime loses {loss:.2%} on new inputs."
    )


if __name__ == "__main__":
    main()
