"""Write SmolLM2-135M-Instruct as an 8-bit GGUF file, without torch: convert.py OUTPUT"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0


def fetched(name):
    return Path(hf_hub_download(REPOSITORY, name)).read_bytes()


def describe_network(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def describe_vocabulary(writer, config, tokenizer):
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    control = {added["content"]: gguf.TokenType.CONTROL for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([control.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def tensors_in(safetensors):
    """They are bfloat16, which numpy lacks: the upper half of a float32."""
    start = 8 + int.from_bytes(safetensors[:8], "little")
    index = json.loads(safetensors[8:start])
    index.pop("__metadata__", None)
    for name, entry in index.items():
        first, last = entry["data_offsets"]
        halves = numpy.frombuffer(safetensors[start + first : start + last], numpy.uint16)
        yield name, (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(entry["shape"])


def add_weights(writer, config, safetensors):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors_in(safetensors):
        if heads := rotated.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows, where the source pairs a head's two halves.
            halves = tensor.reshape(heads, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        target = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 1:
            writer.add_tensor(target, tensor)
        else:
            writer.add_tensor(target, gguf.quantize(tensor, EIGHT_BITS), raw_dtype=EIGHT_BITS)


def main(output):
    config = json.loads(fetched("config.json"))
    partial = output.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    describe_network(writer, config)
    describe_vocabulary(writer, config, json.loads(fetched("tokenizer.json")))
    add_weights(writer, config, fetched("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(output)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
