"""Turns SmolLM3's published weights into a 4-bit GGUF file, one tensor at a time and without torch."""

import asyncio
import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from gguf.utility import LocalTensor, SafetensorsLocal

_ROWS_AT_A_TIME = 2_048


async def convert(folder: Path, file: Path, on_progress: Callable[[float], None]) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    tensors = {
        names.get_name(name, try_suffixes=[".weight"]) or name: tensor
        for part in sorted(folder.glob("*.safetensors"))
        for name, tensor in SafetensorsLocal(part).tensors.items()
    }
    head_size = config["hidden_size"] // config["num_attention_heads"]
    with closing(gguf.GGUFWriter(file, "smollm3")) as writer:
        _add_shape(writer, config, head_size)
        for name, tensor in tensors.items():
            precision = _precision(name, tensor)
            shape = gguf.quant_shape_to_byte_shape(tensor.shape, precision)
            writer.add_tensor_info(name, shape, np.dtype(np.uint8), int(np.prod(shape)), precision)
        await asyncio.to_thread(_add_vocabulary, writer, folder)
        writer.write_header_to_file()
        await asyncio.to_thread(writer.write_kv_data_to_file)
        writer.write_ti_data_to_file()
        for number, (name, tensor) in enumerate(tensors.items()):
            on_progress(number / len(tensors))
            writer.write_tensor_data(await asyncio.to_thread(_quantized, name, tensor, head_size))


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any], head_size: int) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    texts, kinds = zip(*(tokens[number] for number in range(len(tokens))), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")  # llama.cpp's name for the way that SmolLM3 splits words.
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    writer.add_add_bos_token(False)


def _precision(name: str, tensor: LocalTensor) -> Precision:
    if len(tensor.shape) == 1:
        return Precision.F32
    # The embeddings also choose each next token, which suffers most from rounding.
    return Precision.Q8_0 if name == "token_embd.weight" else Precision.Q4_0


def _quantized(name: str, tensor: LocalTensor, head_size: int) -> np.ndarray:
    rows = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1] or [1], -1)
    if name.endswith(("attn_q.weight", "attn_k.weight")):
        # A head's rotated pairs are half a head apart as published, and side by side in llama.cpp.
        rows = rows.reshape(-1, 2, head_size // 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
    parts = (rows[start : start + _ROWS_AT_A_TIME] for start in range(0, len(rows), _ROWS_AT_A_TIME))
    numbers = (gguf.dequantize(part, Precision[tensor.dtype]) for part in parts)
    return np.concatenate([gguf.quantize(part, _precision(name, tensor)) for part in numbers])
