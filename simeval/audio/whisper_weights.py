"""Convert Whisper from the hub's format to CTranslate2's. CTranslate2's own converter would need torch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file

from simeval.core import hub
from simeval.core.errors import SetupError

_RUNTIME_FILES = ("tokenizer.json", "preprocessor_config.json")
_SOURCE_FILES = ("config.json", "generation_config.json", "model.safetensors", *_RUNTIME_FILES)
_TIMESTAMP_STEP_SECONDS = 0.02


def convert(repo: str, target: Path) -> None:
    source = hub.download(repo, *_SOURCE_FILES)
    is_complete = all((source / name).exists() for name in _SOURCE_FILES)
    if not is_complete or (config := _read_json(source / "config.json")).get("model_type") != "whisper":
        raise SetupError(f"{repo} is not a Whisper model with safetensors. Name one such as openai/whisper-base.")

    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    weights = _Weights(source / "model.safetensors")
    weights.fill_encoder(spec.encoder)
    weights.fill_decoder(spec.decoder)
    spec.register_vocabulary(_vocabulary(_read_json(source / "tokenizer.json"), config["vocab_size"]))

    generation = _read_json(source / "generation_config.json")
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())  # An English-only model has none.

    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir()
    spec.save(str(target))
    for name in _RUNTIME_FILES:
        shutil.copyfile(source / name, target / name)


class _Weights:
    """Copies a checkpoint's tensors into the matching parts of a CTranslate2 specification."""

    def __init__(self, file: Path) -> None:
        self._tensors = {name.removeprefix("model."): each.astype(np.float32) for name, each in load_file(file).items()}

    def fill_encoder(self, encoder: Any) -> None:
        self._fill_linear(encoder.conv1, "encoder.conv1")
        self._fill_linear(encoder.conv2, "encoder.conv2")
        self._fill_stack(encoder, "encoder")

    def fill_decoder(self, decoder: Any) -> None:
        decoder.embeddings.weight = decoder.projection.weight = self._tensors["decoder.embed_tokens.weight"]
        self._fill_stack(decoder, "decoder")
        for index, layer in enumerate(decoder.layer):
            self._fill_attention(layer.attention, f"decoder.layers.{index}.encoder_attn", fused=("q", "kv"))

    def _fill_stack(self, stack: Any, name: str) -> None:
        stack.position_encodings.encodings = self._tensors[f"{name}.embed_positions.weight"]
        self._fill_norm(stack.layer_norm, f"{name}.layer_norm")
        for index, layer in enumerate(stack.layer):
            prefix = f"{name}.layers.{index}"
            self._fill_attention(layer.self_attention, f"{prefix}.self_attn", fused=("qkv",))
            self._fill_linear(layer.ffn.linear_0, f"{prefix}.fc1")
            self._fill_linear(layer.ffn.linear_1, f"{prefix}.fc2")
            self._fill_norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")

    def _fill_attention(self, attention: Any, name: str, fused: tuple[str, ...]) -> None:
        """`fused` says which of the query, key and value projections CTranslate2 keeps in one matrix."""
        *inputs, output = attention.linear
        for linear, letters in zip(inputs, fused, strict=True):
            self._fill_linear(linear, *(f"{name}.{letter}_proj" for letter in letters))
        self._fill_linear(output, f"{name}.out_proj")
        self._fill_norm(attention.layer_norm, f"{name}_layer_norm")

    def _fill_linear(self, linear: Any, *names: str) -> None:
        linear.weight = np.concatenate([self._tensors[f"{name}.weight"] for name in names])
        no_bias = np.zeros(len(linear.weight) // len(names), np.float32)  # Key projections have none.
        linear.bias = np.concatenate([self._tensors.get(f"{name}.bias", no_bias) for name in names])

    def _fill_norm(self, norm: Any, name: str) -> None:
        norm.gamma, norm.beta = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]


def _vocabulary(tokenizer: Any, size: int) -> list[str]:
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    # Older tokenizers leave out the timestamps, which come last.
    timestamps = [f"<|{step * _TIMESTAMP_STEP_SECONDS:.2f}|>" for step in range(size - len(ids))]
    return sorted(ids, key=ids.get) + timestamps


def _read_json(file: Path) -> Any:
    return json.loads(file.read_bytes())
