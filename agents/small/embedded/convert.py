"""Converts a SmolLM model from safetensors to GGUF with NumPy alone. llama.cpp's converter needs PyTorch."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from schemas.errors import PizarraError

Weights = NDArray[np.float32]
Kind = gguf.GGMLQuantizationType


@dataclass(frozen=True)
class Family:
    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    quantisation: Kind


# By model type and size of vocabulary, which together tell the tokenizer.
_FAMILIES = {
    ("llama", 49152): Family(gguf.MODEL_ARCH.LLAMA, "smollm", Kind.Q8_0),
    ("smollm3", 128256): Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe", Kind.Q4_0),
}


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    family = _FAMILIES.get((config.get("model_type"), config.get("vocab_size")))
    if not family:
        raise PizarraError(
            "only SmolLM2 and SmolLM3 models can be converted; for any other, give local_model a GGUF"
        )
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture], use_temp_file=True)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{family.quantisation.name}"])
    writer.add_tokenizer_pre(family.pre_tokenizer)
    _describe_model(writer, config)
    _describe_tokenizer(writer, folder, config)
    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in _tensors(folder):
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates adjacent pairs of a head's rows, where the original pairs its two halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = family.quantisation if weights.ndim == 2 else Kind.F32
        if "embed_tokens" in name:
            kind = Kind.Q8_0  # They also choose each word, where rounding does the most harm.
        new_name = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(str(new_name), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(folder: Path) -> Iterator[tuple[str, Weights]]:
    for file in sorted(folder.glob("*.safetensors")):
        with file.open("rb") as stream:
            header_size = int.from_bytes(stream.read(8), "little")
            header = json.loads(stream.read(header_size))
            header.pop("__metadata__", None)
            for name, tensor in header.items():
                if tensor["dtype"] != "BF16":
                    raise PizarraError(f"{file.name} holds {tensor['dtype']} weights; only BF16 is converted")
                start, end = tensor["data_offsets"]
                stream.seek(8 + header_size + start)
                # A bfloat16 is the upper half of a float32.
                widened = np.frombuffer(stream.read(end - start), "<u2").astype(np.uint32) << 16
                yield name, widened.view(np.float32).reshape(tensor["shape"])


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    # A control token is left out of a reply's text, which the tags of a tool call must not be.
    kinds = {
        text: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for text, token in added.items()
    }
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_chat_template(folder))


def _chat_template(folder: Path) -> str:
    if (file := folder / "chat_template.jinja").exists():
        # With today's date in each prompt, the same task would get another reply each day.
        return file.read_text(encoding="utf-8").replace('strftime_now("%d %B %Y")', '"30 December 2026"')
    return str(json.loads((folder / "tokenizer_config.json").read_bytes())["chat_template"])
