"""Exports well-known models with both of PyTorch's exporters, for check_exports.py.

Each gets a subfolder of MODELS, with model.onnx and a folder of samples in two shapes. Batch and
length axes stay open. Text comes from Python's manual and pictures from scikit-image, and sounds
are synthetic. With --small, each form has one or two narrow layers and random weights, and nothing
is downloaded. tests/python/exported.tar.xz is that folder's subfolders. With --check, each that is
exported here also gets samples.npz and check.npz, in the first shape, for halves.py.

It needs `pip install torch torchvision transformers timm onnxscript onnxruntime scikit-image`.
"""

import argparse
import functools
import os
import shutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import skimage
import timm
import torch
import transformers as tr
from huggingface_hub import hf_hub_download
from onnxruntime.transformers import optimizer
from torchvision.models import detection

SAMPLES_OF_A_SHAPE = 12
SAMPLES_TO_CHECK = 64  # A dozen are too few to show that a plan keeps a budget.
SMALL_VOCABULARY = 50
Feed = dict[str, torch.Tensor]
# Takes 0 or 1, for the first or the second shape. The exporters see the second.
Draw = Callable[[int], Feed]


@dataclass
class Form:
    model: torch.nn.Module
    call: Callable[..., Any]  # Takes the model and the inputs, and returns the outputs.
    draw: Draw
    open_axes: dict[str, dict[int, str]]
    outputs: list[str]


class Wrapper(torch.nn.Module):
    def __init__(self, form: Form) -> None:
        super().__init__()
        self.model, self.call = form.model, form.call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def load(kind: Any, hub_name: str, small: Any) -> Any:
    """`small` is a config, or False for the real model."""
    return (kind(small) if small else kind.from_pretrained(hub_name, dtype=torch.float32)).eval()


@functools.cache
def manual_tokens(hub_name: str, small: bool) -> torch.Tensor:
    if small:
        return torch.randint(SMALL_VOCABULARY, (4096,))
    words = " ".join(topics.values()).split()[:20_000]
    return torch.tensor(tr.AutoTokenizer.from_pretrained(hub_name)(" ".join(words))["input_ids"])


def text(hub_name: str, small: bool, batch: int, length: int) -> torch.Tensor:
    tokens = manual_tokens(hub_name, small)
    starts = torch.randint(len(tokens) - length, (batch, 1))
    return tokens[starts + torch.arange(length)]


def padded_text(hub_name: str, small: bool, shape: int) -> Feed:
    batch, length = [(1, 24), (2, 13)][shape]
    mask = torch.arange(length) < torch.randint(length // 2, length + 1, (batch, 1))
    return {"input_ids": text(hub_name, small, batch, length), "attention_mask": mask.long()}


def pictures(batch: int, height: int, width: int) -> torch.Tensor:
    """With values from 0 to 1."""
    crops = []
    for _ in range(batch):
        name = ["astronaut", "chelsea", "coffee", "rocket"][int(torch.randint(4, ()))]
        top, left = torch.randint(100, (2,)).tolist()
        image = getattr(skimage.data, name)()[top:, left:]
        crops.append(skimage.transform.resize(image, (height, width)).transpose(2, 0, 1))
    return torch.tensor(np.round(np.array(crops, np.float32) * 255) / 255)


def sounds(batch: int, length: int) -> torch.Tensor:
    """Vowel-like tones at 16 kHz, over noise."""
    seconds = torch.arange(length) / 16_000
    pitch = (90 + 160 * torch.rand(batch, 1, 1)) * torch.arange(1, 13)[:, None]
    tones = (torch.rand(batch, 12, 1) * torch.sin(2 * torch.pi * pitch * seconds)).sum(1)
    return tones * torch.sin(9 * seconds) / 2 + torch.randn(batch, length) / 10


TEXT_AXES = {name: {0: "batch", 1: "length"} for name in ("input_ids", "attention_mask")}
SMALL_LAYERS = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.2,
}
SMALL_STACKS = {
    "d_model": 16,
    **{f"{side}_layers": 1 for side in ("encoder", "decoder")},
    **{f"{side}_attention_heads": 2 for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": 32 for side in ("encoder", "decoder")},
    "init_std": 0.2,
}


def bert(small: bool) -> Form:
    name = "google-bert/bert-base-uncased"
    sizes = {"vocab_size": SMALL_VOCABULARY, "max_position_embeddings": 32}
    return Form(
        load(tr.BertModel, name, small and tr.BertConfig(**sizes, **SMALL_LAYERS)),
        lambda model, ids, mask: model(input_ids=ids, attention_mask=mask).to_tuple(),
        functools.partial(padded_text, name, small),
        TEXT_AXES,
        ["hidden", "pooled"],
    )


def distilgpt2(small: bool) -> Form:
    name = "distilbert/distilgpt2"
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 32, "initializer_range": 0.2}
    config = small and tr.GPT2Config(vocab_size=SMALL_VOCABULARY, **sizes)
    return cached_decoder(load(tr.GPT2LMHeadModel, name, config), name, small)


def smollm(small: bool) -> Form:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    return cached_decoder(load(tr.LlamaForCausalLM, name, False), name, small)


def cached_decoder(model: Any, name: str, small: bool) -> Form:
    layers = range(model.config.num_hidden_layers)
    parts = [f"{layer}.{part}" for layer in layers for part in ("key", "value")]

    def flat(cache: Any) -> list[torch.Tensor]:
        return [part for layer in cache.layers for part in (layer.keys, layer.values)]

    def call(model: Any, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
        cache = tr.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = model(input_ids=ids, attention_mask=mask, past_key_values=cache, use_cache=True)
        return result.logits, *flat(result.past_key_values)

    def draw(shape: int) -> Feed:
        batch, past, new = [(1, 20, 1), (2, 9, 5)][shape]
        ids = text(name, small, batch, past + new)
        cache = flat(model(ids[:, :past], use_cache=True).past_key_values)
        named = {f"past_key_values.{part}": kept for part, kept in zip(parts, cache, strict=True)}
        return {"input_ids": ids[:, past:], "attention_mask": torch.ones_like(ids), **named}

    axes = {**TEXT_AXES, "attention_mask": {0: "batch", 1: "total"}}
    axes |= {f"past_key_values.{part}": {0: "batch", 2: "past"} for part in parts}
    return Form(model, call, draw, axes, ["logits", *(f"present.{part}" for part in parts)])


T5 = "google-t5/t5-small"


def t5(small: bool) -> Any:
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = small and tr.T5Config(vocab_size=SMALL_VOCABULARY, **sizes)
    return load(tr.T5ForConditionalGeneration, T5, config)


def t5_encoder(small: bool) -> Form:
    return Form(
        t5(small).encoder,
        lambda model, ids, mask: model(input_ids=ids, attention_mask=mask)[0],
        functools.partial(padded_text, T5, small),
        TEXT_AXES,
        ["hidden"],
    )


def t5_decoder(small: bool) -> Form:
    model = t5(small)

    def call(model: Any, ids: torch.Tensor, encoded: torch.Tensor, mask: torch.Tensor) -> Any:
        given = {"encoder_outputs": (encoded,), "attention_mask": mask, "use_cache": False}
        return model(decoder_input_ids=ids, **given).logits

    def draw(shape: int) -> Feed:
        source = padded_text(T5, small, shape)
        return {
            "decoder_ids": source["input_ids"][:, : [9, 5][shape]],
            "encoded": model.encoder(**source)[0],
            "attention_mask": source["attention_mask"],
        }

    axes = {name: {0: "batch", 1: "length"} for name in ("encoded", "attention_mask")}
    return Form(model, call, draw, {"decoder_ids": {0: "batch", 1: "new"}, **axes}, ["logits"])


def whisper(small: bool) -> Form:
    name = "openai/whisper-tiny"
    sizes = {"num_mel_bins": 8, "max_source_positions": 20, "max_target_positions": 16}
    marks = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0)
    config = small and tr.WhisperConfig(
        vocab_size=SMALL_VOCABULARY, **sizes, **marks, **SMALL_STACKS
    )

    def draw(shape: int) -> Feed:
        batch, length = [(1, 9), (2, 5)][shape]
        features = torch.randn(batch, 8, 40)
        if not small:
            spectrogram = tr.WhisperFeatureExtractor()
            waves = sounds(batch, 160_000).numpy()
            features = spectrogram(waves, sampling_rate=16_000, return_tensors="pt").input_features
        return {"features": features, "decoder_ids": text(name, small, batch, length)}

    def call(model: Any, features: torch.Tensor, ids: torch.Tensor) -> Any:
        # With no mask it looks for packed sequences, by an operator that one exporter lacks.
        given = {"decoder_input_ids": ids, "decoder_attention_mask": torch.ones_like(ids)}
        return model(features, **given, use_cache=False).logits

    return Form(
        load(tr.WhisperForConditionalGeneration, name, config),
        call,
        draw,
        {"features": {0: "batch"}, "decoder_ids": {0: "batch", 1: "length"}},
        ["logits"],
    )


def wav2vec2(small: bool) -> Form:
    front = {"conv_dim": (8, 8, 8), "conv_stride": (5, 8, 8), "conv_kernel": (10, 8, 8)}
    positions = {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    config = small and tr.Wav2Vec2Config(**front, **positions, **SMALL_LAYERS)
    lengths = [(1, 1600), (2, 1000)] if small else [(1, 16_000), (2, 7000)]
    return Form(
        load(tr.Wav2Vec2ForCTC, "facebook/wav2vec2-base-960h", config),
        lambda model, waves: model(waves).logits,
        lambda shape: {"waves": sounds(*lengths[shape])},
        {"waves": {0: "batch", 1: "length"}},
        ["logits"],
    )


def vit(small: bool) -> Form:
    config = small and tr.ViTConfig(image_size=16, patch_size=4, num_labels=10, **SMALL_LAYERS)
    side = 16 if small else 224
    return Form(
        load(tr.ViTForImageClassification, "google/vit-base-patch16-224", config),
        lambda model, pixels: model(pixels).logits,
        lambda shape: {"pixels": 2 * pictures(shape + 1, side, side) - 1},
        {"pixels": {0: "batch"}},
        ["logits"],
    )


def detr(small: bool) -> Form:
    stages = {"hidden_sizes": [8, 16], "depths": [1, 1], "out_features": ["stage2"]}
    backbone = tr.ResNetConfig(embedding_size=8, **stages)
    config = small and tr.DetrConfig(backbone_config=backbone, num_queries=5, **SMALL_STACKS)
    sizes = [(1, 24, 32), (2, 20, 28)] if small else [(1, 256, 320), (2, 160, 224)]
    return Form(
        load(tr.DetrForObjectDetection, "facebook/detr-resnet-50", config),
        lambda model, pixels: model(pixels).to_tuple()[:2],
        lambda shape: {"pixels": (pictures(*sizes[shape]) - 0.45) / 0.225},
        {"pixels": {0: "batch", 2: "height", 3: "width"}},
        ["logits", "boxes"],
    )


def faster_rcnn(small: bool) -> Form:
    """torchvision's own weights are not on Hugging Face, so only the backbone is trained."""
    if small:
        layers = [torch.nn.Conv2d(3, 8, 3, 2), torch.nn.ReLU(), torch.nn.Conv2d(8, 8, 3, 2)]
        backbone = torch.nn.Sequential(*layers)
        backbone.out_channels = 8
        parts = {
            "rpn_anchor_generator": detection.anchor_utils.AnchorGenerator(((8, 16),), ((1, 2),)),
            "box_head": detection.faster_rcnn.TwoMLPHead(8 * 7 * 7, 16),
            "box_predictor": detection.faster_rcnn.FastRCNNPredictor(16, 4),
            "min_size": 32,
        }
    else:
        trained = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
        backbone = detection.backbone_utils.resnet_fpn_backbone(
            backbone_name="resnet18", weights=None
        )
        backbone.body.load_state_dict(trained.state_dict(), strict=False)
        parts = {"num_classes": 4, "min_size": 224}
    limits = {"rpn_post_nms_top_n_test": 50, "box_detections_per_img": 10}
    model = detection.FasterRCNN(backbone, **parts, **limits).eval()
    # As first drawn they give every box nearly the same score, and rounding would order them.
    for scorer in (model.rpn.head.cls_logits, model.roi_heads.box_predictor.cls_score):
        torch.nn.init.normal_(scorer.weight, std=3 / scorer.weight[0].numel() ** 0.5)
    sizes = [(24, 32), (28, 20)] if small else [(240, 320), (300, 200)]
    return Form(
        model,
        lambda model, image: tuple(model([image])[0].values()),
        lambda shape: {"image": pictures(1, *sizes[shape])[0]},
        {"image": {1: "height", 2: "width"}},
        ["boxes", "classes", "scores"],
    )


def vits(small: bool) -> Form:
    """Piper's architecture, without its noise. The real voice comes exported."""
    sizes = {"ffn_dim": 16, "flow_size": 8, "upsample_initial_channel": 16, "noise_scale": 0.0}
    depths = {"prior_encoder_num_flows": 1, "duration_predictor_num_flows": 2}
    decoder = {"upsample_rates": [4], "upsample_kernel_sizes": [8], "resblock_kernel_sizes": [3]}
    config = tr.VitsConfig(
        vocab_size=SMALL_VOCABULARY,
        noise_scale_duration=0.0,
        prior_encoder_num_wavenet_layers=1,
        depth_separable_num_layers=1,
        **sizes,
        **depths,
        **decoder,
        **SMALL_LAYERS,
    )
    return Form(
        tr.VitsModel(config).eval(),
        lambda model, ids: model(ids).waveform,
        lambda shape: {"input_ids": text("", small, 1, [11, 7][shape])},
        {"input_ids": {1: "length"}},
        ["waveform"],
    )


def export(form: Form, file: Path, dynamo: bool) -> None:
    example = form.draw(1)
    axes = [form.open_axes[name] for name in example]
    torch.onnx.export(
        Wrapper(form).eval(),
        tuple(tensor.contiguous() for tensor in example.values()),
        file,
        input_names=list(example),
        output_names=form.outputs,
        dynamo=dynamo,
        verbose=False,
        **({"dynamic_shapes": (tuple(axes),)} if dynamo else {"dynamic_axes": form.open_axes}),
    )


def tidy(file: Path) -> None:
    """Makes one file of it, without the notes that name this machine's folders."""
    model = onnx.load(file)
    for node in model.graph.node:
        del node.metadata_props[:]
    onnx.save(model, file)
    file.with_suffix(".onnx.data").unlink(missing_ok=True)


def save_draws(draw: Draw, shape: int, count: int, file: Path) -> None:
    feeds = [draw(shape) for _ in range(count)]
    arrays = {name: torch.stack([feed[name] for feed in feeds]).numpy() for name in feeds[0]}
    np.savez(file, **arrays)


def save_samples(draw: Draw, folder: Path) -> None:
    (folder / "samples").mkdir()
    for shape in range(2):
        save_draws(draw, shape, SAMPLES_OF_A_SHAPE, folder / "samples" / f"{shape}.npz")


def piper(folder: Path) -> None:
    """Its first and last scales are those of its noise, so 0 makes it repeatable."""
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copyfile(hf_hub_download("rhasspy/piper-voices", voice), folder / "model.onnx")

    def draw(shape: int) -> Feed:
        length = [21, 13][shape]
        phonemes = torch.randint(14, 60, (1, length)) * (torch.arange(length) % 2 == 0)
        scales = torch.tensor([0.0, 1.0, 0.0])
        return {"input": phonemes, "input_lengths": torch.tensor([length]), "scales": scales}

    save_samples(draw, folder)


def optimised_minilm(folder: Path) -> None:
    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    optimised = optimizer.optimize_model(source, "bert", num_heads=12, hidden_size=384)
    optimised.save_model_to_file(str(folder / "model.onnx"))

    def draw(shape: int) -> Feed:
        feed = padded_text("sentence-transformers/all-MiniLM-L6-v2", False, shape)
        return {**feed, "token_type_ids": torch.zeros_like(feed["input_ids"])}

    save_samples(draw, folder)


def makers(small: bool, check: bool) -> dict[str, Callable[[Path], None]]:
    def exported(describe: Callable[[bool], Form], dynamo: bool, folder: Path) -> None:
        form = describe(small)
        export(form, folder / "model.onnx", dynamo)
        if small:
            tidy(folder / "model.onnx")
        save_samples(form.draw, folder)
        if check:
            for name in ("samples.npz", "check.npz"):
                save_draws(form.draw, 0, SAMPLES_TO_CHECK, folder / name)

    forms = [bert, distilgpt2, t5_encoder, t5_decoder, whisper, wav2vec2, vit, detr, faster_rcnn]
    found: dict[str, Callable[[Path], None]] = {
        f"{form.__name__}-{exporter}": functools.partial(exported, form, exporter == "dynamo")
        for form in forms
        for exporter in ("script", "dynamo")
    }
    if small:
        return {**found, "vits-script": functools.partial(exported, vits, False)}
    found["smollm-dynamo"] = functools.partial(exported, smollm, True)
    return {**found, "piper": piper, "minilm-optimised": optimised_minilm}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("names", nargs="*", metavar="NAME", help="how a subfolder's name starts")
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--check", action="store_true", help="add samples.npz and check.npz")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    for name, make in makers(options.small, options.check).items():
        if not name.startswith(tuple(options.names or [""])):
            continue
        folder = options.models / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        torch.manual_seed(0)
        try:
            make(folder)
        except (RuntimeError, torch.onnx.OnnxExporterError) as error:
            shutil.rmtree(folder)
            print(f"{name}: the exporter failed: {str(error.__cause__ or error)[:400]}", flush=True)
        else:
            print(f"{name}: made", flush=True)


if __name__ == "__main__":
    main()
