"""Runs `segment` through a real llama-server on loopback, serving SmolVLM2 converted to GGUF.

The model is far too small for this route, so this checks the exchange and no score.
"""

import argparse
import json
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import product
from clips import ROOT, WORK
from safetensors.numpy import load_file

TEXT_NAMES = {
    r"model.text_model.embed_tokens": "token_embd",
    r"model.text_model.norm": "output_norm",
    r"lm_head": "output",
    r"model.text_model.layers": "blk",
    r"input_layernorm": "attn_norm",
    r"post_attention_layernorm": "ffn_norm",
    r"self_attn.o_proj": "attn_output",
    r"self_attn.(.)_proj": r"attn_\1",
    r"mlp.(\w+)_proj": r"ffn_\1",
}
VISION_NAMES = {
    r"model.connector.modality_projection.proj": "mm.model.fc",
    r"model.vision_model.embeddings.(\w+)_embedding": r"v.\1_embd",
    r"model.vision_model.post_layernorm": "v.post_ln",
    r"model.vision_model.encoder.layers": "v.blk",
    r"layer_norm": "ln",
    r"self_attn.(\w+)_proj": r"attn_\1",
    r"mlp.fc1": "ffn_up",
    r"mlp.fc2": "ffn_down",
}
TEMPLATE = (
    "<|im_start|>{% for turn in messages %}{{ turn['role'] | capitalize }}: {{ turn['content'] }}"
    "<end_of_utterance>\n{% endfor %}{% if add_generation_prompt %}Assistant:{% endif %}"
)


def finish(writer: Any, tensors: dict[str, Any], names: dict[str, str]) -> None:
    for name, values in tensors.items():
        for pattern, replacement in names.items():
            name = re.sub(pattern, replacement, name)
        if values.ndim == 2 and "position" not in name:
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
        else:
            writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_text(path: Path, tensors: dict[str, Any], tokenizer: Any) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    sizes = {"block_count": 32, "context_length": 8192, "embedding_length": 960, "feed_forward_length": 2560}
    for name, value in (sizes | {"head_count": 15, "head_count_kv": 5, "rope_dimension_count": 64}).items():
        getattr(writer, f"add_{name}")(value)
    writer.add_rope_freq_base(100000.0)
    writer.add_layer_norm_rms_eps(1e-5)
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | added
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(
        [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    )
    writer.add_eos_token_id(added["<end_of_utterance>"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)
    for name in [name for name in tensors if re.search("[qk]_proj", name)]:
        # llama.cpp rotates neighbouring channels, where transformers rotates the two halves of a head.
        tensors[name] = np.ascontiguousarray(tensors[name].reshape(-1, 2, 32, 960).swapaxes(1, 2)).reshape(
            -1, 960
        )
    finish(writer, tensors, TEXT_NAMES)


def write_vision(path: Path, tensors: dict[str, Any]) -> None:
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    sizes = {
        "projection_dim": 960,
        "image_size": 512,
        "preproc_image_size": 512,
        "patch_size": 16,
        "block_count": 12,
    }
    shape = {
        "embedding_length": 768,
        "feed_forward_length": 3072,
        "head_count": 12,
        "projector_scale_factor": 4,
    }
    rest = {
        "attention_layernorm_eps": 1e-6,
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
        "use_gelu": True,
    }
    for name, value in (*sizes.items(), *shape.items(), *rest.items()):
        getattr(writer, f"add_vision_{name}")(value)
    finish(writer, tensors, VISION_NAMES)


def convert(folder: Path) -> None:
    source = Path(product.referent("models", "pull", "smolvlm2").json()["folder"]) / "smolvlm2"
    tensors = load_file(source / "model.safetensors")
    vision = {
        name: tensors.pop(name) for name in list(tensors) if re.match(r"model.(vision|connector)", name)
    }
    (partial := folder.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
    write_text(partial / "text.gguf", tensors, json.loads((source / "tokenizer.json").read_text()))
    write_vision(partial / "vision.gguf", vision)
    partial.rename(folder)


def wait_until_ready(url: str, server: subprocess.Popen[bytes]) -> None:
    for _ in range(240):
        try:
            urllib.request.urlopen(f"{url}/health", timeout=5).close()
            return
        except OSError:
            if server.poll() is not None:
                break
            time.sleep(0.5)
    raise SystemExit(f"llama-server did not start: see {WORK / 'llama-server.log'}")


def check(url: str) -> None:
    frames, out = ROOT / "tests" / "data" / "references" / "frames", WORK / "server"
    shutil.rmtree(out, ignore_errors=True)
    flags = [
        "--model",
        "embedded",
        "--vision-model",
        "smolvlm2",
        "--base-url",
        url,
        "--temperature",
        0,
        "--assume-present",
        "--max-images",
        2,
    ]
    result = product.referent(
        "segment", frames, "the stop sign", "--to", 0.08, "-o", out / "first", *flags
    ).json()
    events = map(json.loads, (out / "first" / "trace.jsonl").read_text().splitlines())
    served = [event for event in events if event["type"] == "model_call" and event["model"] == "smolvlm2"]
    for call in served:
        pictures = sum("image" in part for part in call["request"])
        print(
            f"{call['purpose']}: {pictures} pictures, {call['usage']['prompt_tokens']} tokens: {call['reply']['text']!r}"
        )
    with_pictures = {call["purpose"] for call in served if any("image" in part for part in call["request"])}
    if result["status"] != "found" or "stopped" in result or with_pictures != {"identify", "verify"}:
        raise SystemExit(f"segment did not complete through the server: see {out / 'first'}")
    product.referent("replay", out / "first", "-o", out / "again")
    print("segment completed through llama-server, and replays without it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="llama-server")
    program, models = parser.parse_args().program, WORK / "gguf"
    if not models.exists():
        convert(models)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", models / "text.gguf", "--mmproj", models / "vision.gguf", "-c", 8192, "--jinja"]
    with (WORK / "llama-server.log").open("w") as log:
        server = subprocess.Popen(
            [*map(str, command), "--host", "127.0.0.1", "--port", str(port)], stdout=log, stderr=log
        )
    try:
        wait_until_ready(f"http://127.0.0.1:{port}", server)
        check(f"http://127.0.0.1:{port}")
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    main()
