"""Quantises a model as each runtime's own tools do, at their usual settings."""

import logging
import tempfile
from pathlib import Path
from typing import Any

import onnx
from peers import Feed

PER_CHANNEL_OPSET = 13
NAMES = {
    "onnxruntime": ["dynamic", "dynamic-7", "static", "static-7"],
    "openvino": ["nncf"],
}


class Feeds:
    def __init__(self, feeds: list[Feed]) -> None:
        self.remaining = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.remaining, None)


def at_per_channel_opset(model: onnx.ModelProto) -> Any:
    opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    if opset >= PER_CHANNEL_OPSET:
        return model
    raised = onnx.version_converter.convert_version(model, PER_CHANNEL_OPSET)
    if raised.ir_version < 4:
        # Until then, weights had to be listed as inputs.
        weights = {weight.name for weight in raised.graph.initializer}
        inputs = [port for port in raised.graph.input if port.name not in weights]
        del raised.graph.input[:]
        raised.graph.input.extend(inputs)
    raised.ir_version = max(raised.ir_version, 7)
    return raised


def split_gemms(model: onnx.ModelProto) -> None:
    """Into MatMul and Add, since the 4-bit quantiser passes over a Gemm, and so all of GPT-2."""
    plain = {"alpha": 1, "beta": 1, "transA": 0, "transB": 0}
    nodes = []
    for node in model.graph.node:
        given = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
        if node.op_type != "Gemm" or len(node.input) < 3 or plain | given != plain:
            nodes.append(node)
            continue
        product = f"{node.output[0]}_product"
        nodes.append(onnx.helper.make_node("MatMul", node.input[:2], [product], node.name))
        nodes.append(onnx.helper.make_node("Add", [product, node.input[2]], node.output))
    del model.graph.node[:]
    model.graph.node.extend(nodes)


def quantize(recipe: str, source: Path, feeds: list[Feed], target: Path) -> None:
    """A name that ends in -7 has reduce_range. nbits has 4-bit weights, and is for size."""
    logging.disable(logging.WARNING)
    model = onnx.load(source)
    if recipe.startswith("nncf"):
        import nncf

        kind = nncf.ModelType.TRANSFORMER if recipe.endswith("transformer") else None
        raised = at_per_channel_opset(model)
        onnx.save(nncf.quantize(raised, nncf.Dataset(feeds), model_type=kind), target)
        return
    if recipe == "nbits":
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        split_gemms(model)
        quantizer = MatMulNBitsQuantizer(model)
        quantizer.process()
        onnx.save(quantizer.model.model, target)
        return
    from onnxruntime import quantization as tools

    with tempfile.TemporaryDirectory() as scratch:
        prepared = Path(scratch) / "prepared.onnx"
        narrow = recipe.endswith("-7")
        if recipe.startswith("dynamic"):
            # It misreads the shapes of a Gemm whose weights it transposes.
            del model.graph.value_info[:]
            tools.quantize_dynamic(model, target, reduce_range=narrow)
            return
        onnx.save(at_per_channel_opset(model), prepared)
        tools.quant_pre_process(prepared, prepared, skip_symbolic_shape=True)
        tools.quantize_static(
            prepared,
            target,
            Feeds(feeds),
            quant_format=tools.QuantFormat.QDQ,
            per_channel=True,
            reduce_range=narrow,
            activation_type=tools.QuantType.QUInt8,
        )
