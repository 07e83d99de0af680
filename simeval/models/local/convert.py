"""Convert a SmolLM checkpoint from the hub's format to a quantised GGUF file."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantisation
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from simeval.core.errors import SetupError
from simeval.models.local.tensors import Tensor, as_float32, read_tensors

# llama.cpp must be told by name how a tokenizer splits text, and a wrong guess only shows as worse answers.
# So only known models are converted, told apart by their model type and the size of their vocabulary.
_ARCHITECTURE_AND_SPLITTER = {
    ("llama", 49_152): (gguf.MODEL_ARCH.LLAMA, "smollm"),
    ("smollm3", 128_256): (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}
_FEWEST_WEIGHTS_FOR_4_BITS = 2_000_000_000  # Smaller models lose too much, and are quick enough at 8 bits.
_ROWS_AT_ONCE = 256  # keeps the quantiser's working arrays small


class Checkpoint:
    """A model's configuration and tokenizer. Raises SetupError for one that can't be converted."""

    def __init__(self, repo: str, folder: Path) -> None:
        self._repo = repo
        self._folder = folder
        self._config = self._read_json("config.json")
        family = (self._config.get("model_type"), self._config.get("vocab_size"))
        if family not in _ARCHITECTURE_AND_SPLITTER or self._config.get("rope_scaling"):
            raise SetupError(
                f"{repo} (model type {family[0]}) can't be converted: only SmolLM2 and SmolLM3 models can. "
                "Name a repo that has a .gguf file of it, or a file of your own as local/<path>.gguf."
            )
        self._architecture, self._splitter = _ARCHITECTURE_AND_SPLITTER[family]

    def write_gguf(self, weights_folder: Path, target: Path) -> None:
        tensors = [
            tensor for file in sorted(weights_folder.glob("model*.safetensors")) for tensor in read_tensors(file)
        ]
        is_large = sum(tensor.stored.size for tensor in tensors) >= _FEWEST_WEIGHTS_FOR_4_BITS
        quantisation = Quantisation.Q4_0 if is_large else Quantisation.Q8_0

        writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[self._architecture])
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation.name}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        self._add_dimensions(writer)
        self._add_tokenizer(writer)
        self._add_chat_template(writer)
        self._add_tensors(writer, tensors, quantisation)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    def _add_dimensions(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        writer.add_name(self._repo)
        writer.add_vocab_size(config["vocab_size"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
        writer.add_rope_freq_base(float(config.get("rope_parameters", config)["rope_theta"]))  # moved in transformers 5

    def _add_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        tokenizer = self._read_json("tokenizer.json")
        tokens = [(f"[PAD{index}]", gguf.TokenType.UNUSED) for index in range(self._config["vocab_size"])]
        for text, index in tokenizer["model"]["vocab"].items():
            tokens[index] = (text, gguf.TokenType.NORMAL)
        for added in tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            tokens[added["id"]] = (added["content"], kind)

        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self._splitter)
        writer.add_token_list([text for text, _ in tokens])
        writer.add_token_types([kind for _, kind in tokens])
        writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
        writer.add_bos_token_id(self._config["bos_token_id"])
        writer.add_eos_token_id(self._config["eos_token_id"])
        writer.add_add_bos_token(False)

    def _add_chat_template(self, writer: gguf.GGUFWriter) -> None:
        if self._architecture is gguf.MODEL_ARCH.SMOLLM3:
            writer.add_chat_template(Path(__file__).with_name("smollm3.jinja").read_text("utf-8"))
        elif template := self._read_json("tokenizer_config.json").get("chat_template"):
            writer.add_chat_template(template)  # Without one, llama.cpp uses plain ChatML.

    def _add_tensors(self, writer: gguf.GGUFWriter, tensors: list[Tensor], quantisation: Quantisation) -> None:
        gguf_names = gguf.get_tensor_name_map(self._architecture, self._config["num_hidden_layers"])
        head_size = self._config["hidden_size"] // self._config["num_attention_heads"]
        for tensor in track(tensors, f"Converting {self._repo}", console=Console(stderr=True)):
            name, values = gguf_names[tensor.name.removesuffix(".weight")] + ".weight", tensor.stored
            if values.ndim == 1:
                writer.add_tensor(name, as_float32(values))
                continue
            if name.endswith(("attn_q.weight", "attn_k.weight")):
                values = _interleave_halves(values, head_size)
            # The embeddings double as the output layer, where rounding costs the most.
            precision = Quantisation.Q8_0 if name == "token_embd.weight" else quantisation
            writer.add_tensor(name, _quantise(values, precision), raw_dtype=precision)

    def _read_json(self, name: str) -> Any:
        return json.loads((self._folder / name).read_bytes())


def _interleave_halves(rows: NDArray[Any], head_size: int) -> NDArray[Any]:
    """Rotary embeddings pair up rows: transformers takes one from each half of a head, llama.cpp takes neighbours."""
    return rows.reshape(-1, 2, head_size // 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _quantise(rows: NDArray[Any], quantisation: Quantisation) -> NDArray[Any]:
    batches = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(as_float32(batch), quantisation) for batch in batches])
