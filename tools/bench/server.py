"""Runs `segment --serve` with the llama-server on the PATH, and SmolVLM2 as planner and vision model.

The model is far too small for this route, so this checks the exchange and no score.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import time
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
    write_vision(partial / "mmproj.gguf", vision)
    partial.rename(folder)


def command(models: Path, out: Path) -> list[str]:
    frames = ROOT / "tests" / "data" / "references" / "frames"
    task = ["segment", frames, "the stop sign", "--to", 0.08, "-o", out, "--serve", models / "text.gguf"]
    # So small a model rambles, and cannot tell that something is there.
    limits = ["--temperature", 0, "--assume-present", "--max-images", 1, "--max-output-tokens", 400]
    limits += ["--without", "coarse_search,fine_search,inspect"]
    return [str(word) for word in task + limits]


def servers_of(models: Path) -> list[str]:
    """The living processes that have the models on their command line."""
    listing = subprocess.run(["ps", "-Aww", "-o", "args="], capture_output=True, text=True, check=True).stdout
    return [line for line in listing.splitlines() if f"-m {models}" in line]


def check_none_left(models: Path, after: str) -> None:
    for _ in range(100):
        if not servers_of(models):
            print(f"no process is left after {after}")
            return
        time.sleep(0.1)
    raise SystemExit(f"left after {after}: {servers_of(models)}")


def check_segment(models: Path, out: Path) -> None:
    result = product.referent(*command(models, out / "first")).json()
    check_none_left(models, "the task")
    events = map(json.loads, (out / "first" / "trace.jsonl").read_text().splitlines())
    calls = [event for event in events if event["type"] == "model_call"]
    for call in calls:
        print(f"{call['purpose']}: {call['usage']['prompt_tokens']} tokens: {call['reply']['text'][:200]!r}")
    with_pictures = {call["purpose"] for call in calls if any("image" in part for part in call["request"])}
    is_served = all(call["model"] == "text" for call in calls) and with_pictures >= {
        "plan",
        "identify",
        "verify",
    }
    if result["status"] != "found" or "stopped" in result or not is_served:
        raise SystemExit(f"segment did not complete through the server: see {out / 'first'}")
    product.referent("replay", out / "first", "-o", out / "again")
    print("segment completed through llama-server, and replays without it")


def check_signal(models: Path, out: Path, number: signal.Signals) -> None:
    words = [str(product.BINARY), *command(models, out / number.name)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True) as task:
        if not (any("is ready" in line for line in task.stderr or []) and servers_of(models)):
            raise SystemExit("llama-server did not start")
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if number == signal.SIGINT else os.kill)(task.pid, number)
        task.communicate()
    check_none_left(models, number.name)


def main() -> None:
    models, out = WORK / "served", WORK / "server"
    if not models.exists():
        convert(models)
    shutil.rmtree(out, ignore_errors=True)
    os.environ["LLAMA_ARG_CTX_SIZE"] = "8192"
    for number in (signal.SIGINT, signal.SIGKILL):
        check_signal(models, out, number)
    check_segment(models, out)


if __name__ == "__main__":
    main()
