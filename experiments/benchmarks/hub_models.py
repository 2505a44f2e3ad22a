"""Prepares ResNet-50 and MiniLM from Hugging Face for models.py.

Each gets a subfolder of MODELS with model.onnx and check.npz, which holds seeded random inputs.
It needs `pip install onnx timm`, which brings PyTorch.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download

SAMPLES = 4
TOKENS = 128
VOCABULARY = 30522


def prepare_resnet(folder: Path, random: np.random.Generator) -> None:
    model = timm.create_model("hf_hub:timm/resnet50.a1_in1k", pretrained=True).eval()
    images = random.standard_normal((SAMPLES, 1, 3, 224, 224), dtype=np.float32)
    torch.onnx.export(
        model,
        (torch.from_numpy(images[0]),),
        folder / "model.onnx",
        input_names=["image"],
        output_names=["logits"],
        opset_version=17,
        dynamo=False,
    )
    np.savez(folder / "check.npz", image=images)


def prepare_minilm(folder: Path, random: np.random.Generator) -> None:
    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shutil.copyfile(source, folder / "model.onnx")
    tokens = random.integers(VOCABULARY, size=(SAMPLES, 1, TOKENS))
    lengths = random.integers(TOKENS // 2, TOKENS, size=(SAMPLES, 1, 1))
    np.savez(
        folder / "check.npz",
        input_ids=tokens,
        attention_mask=(np.arange(TOKENS) < lengths).astype(np.int64),
        token_type_ids=np.zeros_like(tokens),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    models = parser.parse_args().models
    for name, prepare in (("minilm", prepare_minilm), ("resnet50", prepare_resnet)):
        (models / name).mkdir(parents=True, exist_ok=True)
        prepare(models / name, np.random.default_rng(0))


if __name__ == "__main__":
    main()
