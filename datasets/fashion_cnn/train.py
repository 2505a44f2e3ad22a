"""Train the example residual CNN on Fashion-MNIST and write its ONNX file and samples."""

from __future__ import annotations

import argparse
import gzip
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

Floats = NDArray[np.float32]
Labels = NDArray[np.int64]

SIDE = 28
CLASSES = 10
OPSET = 17
BATCH_SIZE = 128
PEAK_LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05
LABEL_SMOOTHING = 0.05
SAMPLE_COUNT = 384
EXPECTED_COUNT = 8


class GraphWriter:
    """Collects ONNX nodes and weights. A node's output tensor takes the node's name.

    Writing the graph directly keeps names short and leaves no exporter metadata in the file.
    """

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def node(self, op: str, name: str, inputs: list[str], **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name], name=name, **attributes))
        return name

    def weight(self, name: str, value: Tensor) -> str:
        self.weights.append(numpy_helper.from_array(value.detach().contiguous().numpy(), name))
        return name


class ConvNorm(nn.Module):
    """A padded convolution and its batch normalisation, exported as one Conv."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(self.conv(x))
        return y

    def export(self, graph: GraphWriter, name: str, x: str) -> str:
        mean, variance = self.norm.running_mean, self.norm.running_var
        assert mean is not None and variance is not None
        scale = self.norm.weight / torch.sqrt(variance + self.norm.eps)
        weight = graph.weight(f"{name}.weight", self.conv.weight * scale.view(-1, 1, 1, 1))
        bias = graph.weight(f"{name}.bias", self.norm.bias - mean * scale)
        return graph.node(
            "Conv",
            name,
            [x, weight, bias],
            kernel_shape=self.conv.kernel_size,
            strides=self.conv.stride,
            pads=[self.conv.kernel_size[0] // 2] * 4,
            group=self.conv.groups,
        )


class BasicBlock(nn.Module):
    """Two dense 3x3 convolutions, with a 1x1 shortcut where the shape changes."""

    def __init__(self, inputs: int, outputs: int, strides: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.conv1 = ConvNorm(inputs, outputs, 3, strides[0])
        self.conv2 = ConvNorm(outputs, outputs, 3, strides[1])
        stride = math.prod(strides)
        keeps_shape = inputs == outputs and stride == 1
        self.shortcut = None if keeps_shape else ConvNorm(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv2(torch.relu_(self.conv1(x)))
        return torch.relu_(y + (x if self.shortcut is None else self.shortcut(x)))

    def export(self, graph: GraphWriter, name: str, x: str) -> str:
        y = self.conv1.export(graph, f"{name}/conv1", x)
        y = graph.node("Relu", f"{name}/relu1", [y])
        y = self.conv2.export(graph, f"{name}/conv2", y)
        if self.shortcut is not None:
            x = self.shortcut.export(graph, f"{name}/shortcut", x)
        y = graph.node("Add", f"{name}/add", [y, x])
        return graph.node("Relu", f"{name}/relu2", [y])


class DepthwiseBlock(nn.Module):
    """A 1x1 expansion, a depthwise 3x3 and a 1x1 projection, added to the input."""

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.expand = ConvNorm(channels, hidden, 1)
        self.depthwise = ConvNorm(hidden, hidden, 3, groups=hidden)
        self.project = ConvNorm(hidden, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = torch.relu_(self.expand(x))
        y = torch.relu_(self.depthwise(y))
        return torch.relu_(self.project(y) + x)

    def export(self, graph: GraphWriter, name: str, x: str) -> str:
        y = self.expand.export(graph, f"{name}/expand", x)
        y = graph.node("Relu", f"{name}/relu1", [y])
        y = self.depthwise.export(graph, f"{name}/depthwise", y)
        y = graph.node("Relu", f"{name}/relu2", [y])
        y = self.project.export(graph, f"{name}/project", y)
        y = graph.node("Add", f"{name}/add", [y, x])
        return graph.node("Relu", f"{name}/relu3", [y])


class FashionCnn(nn.Module):
    """A 7x7 stem, five residual blocks and a linear classifier."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = ConvNorm(1, 32, 7)
        self.blocks = nn.Sequential(
            BasicBlock(32, 32),
            BasicBlock(32, 64, strides=(1, 2)),
            DepthwiseBlock(64, 256),
            BasicBlock(64, 64),
            BasicBlock(64, 128, strides=(2, 1)),
        )
        self.classifier = nn.Linear(128, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        x = functional.max_pool2d(torch.relu_(self.stem(x)), 2)
        logits: Tensor = self.classifier(self.blocks(x).mean(dim=(2, 3)))
        return logits

    def export(self, graph: GraphWriter, x: str, output: str) -> None:
        x = self.stem.export(graph, "stem/conv", x)
        x = graph.node("Relu", "stem/relu", [x])
        x = graph.node("MaxPool", "stem/pool", [x], kernel_shape=[2, 2], strides=[2, 2])
        for number, block in enumerate(self.blocks, start=1):
            assert isinstance(block, BasicBlock | DepthwiseBlock)
            x = block.export(graph, f"block{number}", x)
        x = graph.node("GlobalAveragePool", "head/pool", [x])
        x = graph.node("Flatten", "head/flatten", [x], axis=1)
        weight = graph.weight("head/gemm.weight", self.classifier.weight)
        bias = graph.weight("head/gemm.bias", self.classifier.bias)
        graph.node("Gemm", "head/gemm", [x, weight, bias], transB=1)
        graph.nodes[-1].output[0] = output


def read_idx(path: Path) -> NDArray[np.uint8]:
    """Read a gzipped IDX file of unsigned bytes."""
    data = gzip.decompress(path.read_bytes())
    if data[:3] != b"\x00\x00\x08":
        raise ValueError(f"{path} is not an IDX file of unsigned bytes")
    rank = data[3]
    shape = np.frombuffer(data, ">u4", count=rank, offset=4).tolist()
    return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape)


def load_split(folder: Path, split: str) -> tuple[Floats, Labels]:
    """Return a split's images, as [count, 1, 28, 28] in 0..1, and its labels."""
    pixels = read_idx(folder / f"{split}-images-idx3-ubyte.gz")
    labels = read_idx(folder / f"{split}-labels-idx1-ubyte.gz")
    images = pixels.reshape(-1, 1, SIDE, SIDE).astype(np.float32) / np.float32(255)
    return images, labels.astype(np.int64)


def mirror_at_random(images: Tensor) -> Tensor:
    """Mirror each image left to right with probability one half."""
    chosen = torch.rand(len(images), 1, 1, 1) < 0.5
    return torch.where(chosen, images.flip(3), images)


def train(network: FashionCnn, images: Tensor, labels: Tensor, epochs: int) -> None:
    """Fit the network with AdamW on a one-cycle schedule, and leave it in evaluation mode."""
    steps = len(images) // BATCH_SIZE
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, PEAK_LEARNING_RATE, total_steps=epochs * steps, pct_start=0.2
    )
    network.to(memory_format=torch.channels_last).train()
    start = time.monotonic()
    for epoch in range(1, epochs + 1):
        total_loss = 0.0
        for batch in torch.randperm(len(images)).split(BATCH_SIZE)[:steps]:  # type: ignore[no-untyped-call, unused-ignore]
            logits = network(mirror_at_random(images[batch]))
            loss = functional.cross_entropy(logits, labels[batch], label_smoothing=LABEL_SMOOTHING)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            total_loss += loss.item()
        elapsed = time.monotonic() - start
        print(f"epoch {epoch}: loss {total_loss / steps:.4f}, {elapsed:.0f} s", flush=True)
    network.eval()


def to_onnx(network: FashionCnn) -> onnx.ModelProto:
    """Build the network's ONNX model, with batch normalisation folded into the convolutions."""
    writer = GraphWriter()
    network.export(writer, "image", "logits")
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 1, SIDE, SIDE])
    logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["batch", CLASSES])
    graph = helper.make_graph(writer.nodes, "fashion_cnn", [image], [logits], writer.weights)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
    onnx.checker.check_model(model, full_check=True)
    return model


def run_onnx(path: Path, images: Floats) -> Floats:
    """Return ONNX Runtime's fp32 logits, one image a run, with graph optimisation off."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    runtime = ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    return np.concatenate([runtime.run(None, {"image": image[None]})[0] for image in images])


def check_export(network: FashionCnn, images: Floats, logits: Floats) -> None:
    """Fail unless the ONNX file's logits match PyTorch's."""
    with torch.no_grad():
        reference = network(torch.from_numpy(images)).numpy()
    np.testing.assert_allclose(logits, reference, rtol=0, atol=1e-4)


def write_samples(folder: Path, images: Floats, labels: Labels, logits: Floats, seed: int) -> None:
    """Write a seeded draw of the images, each as a batch of one, and the first few logits."""
    chosen = np.random.default_rng(seed).choice(len(images), SAMPLE_COUNT, replace=False)
    np.savez_compressed(folder / "samples.npz", image=images[chosen, None], labels=labels[chosen])
    np.savez_compressed(folder / "expected.npz", logits=logits[chosen[:EXPECTED_COUNT], None])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with the four gzipped IDX files")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path(__file__).parent,
        help="folder to write to (default: this script's)",
    )
    parser.add_argument("--epochs", type=int, default=4, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=2, help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.epochs < 1 or arguments.threads < 1 or arguments.seed < 0:
        parser.error("--epochs and --threads must be positive, and --seed must not be negative")
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    torch.manual_seed(arguments.seed)
    torch.set_num_threads(arguments.threads)
    train_images, train_labels = load_split(arguments.data, "train")
    test_images, test_labels = load_split(arguments.data, "t10k")
    arguments.output.mkdir(parents=True, exist_ok=True)

    network = FashionCnn()
    train(network, torch.from_numpy(train_images), torch.from_numpy(train_labels), arguments.epochs)
    path = arguments.output / "model.onnx"
    onnx.save(to_onnx(network), path)

    logits = run_onnx(path, test_images)
    check_export(network, test_images[:BATCH_SIZE], logits[:BATCH_SIZE])
    write_samples(arguments.output, test_images, test_labels, logits, arguments.seed)
    correct = int(np.sum(logits.argmax(axis=1) == test_labels))
    print(f"{path.name}: {path.stat().st_size} bytes, {correct} of {len(test_labels)} correct")


if __name__ == "__main__":
    main()
