"""What transformers makes of a synthetic voice: Whisper on its real weights, and the tagger on made-up ones."""

import subprocess
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from clips import Array
from product import pinned
from safetensors.numpy import load_file, save_file

RATE = 16000
SECONDS = 10
SPOKEN = {1.0: "Please open the red door.", 6.0: "The weather is cold today."}
SAMPLES = ["-f", "f32le", "-ac", "1", "-ar", str(RATE)]


def read_samples(path: Path) -> Array:
    return np.frombuffer(subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *SAMPLES, "-"]), "f4")


def write_speech(path: Path) -> None:
    """Needs espeak-ng."""
    samples = np.zeros(SECONDS * RATE, "f4")
    with tempfile.NamedTemporaryFile(suffix=".wav") as said:
        for start_s, text in SPOKEN.items():
            subprocess.run(["espeak-ng", "-v", "en-us", "-s", "150", "-w", said.name, text], check=True)
            words = read_samples(Path(said.name))
            samples[int(start_s * RATE) :][: len(words)] = words
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-y",
        *SAMPLES,
        "-i",
        "-",
        "-sample_fmt",
        "s16",
        "-bitexact",
        str(path),
    ]
    subprocess.run(command, input=samples.tobytes(), check=True)


def write_pitch_tagger(folder: Path) -> None:
    """A stand-in for a user's own graph: whatever changes fast is a bark, and the rest a moo."""
    graph = """<ir_version: 10, opset_import: ["" : 21]> pitch (float[n] samples) => (float[2] scores)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] last = {-1}, int64[1] end = {1000000},
         float[2] slopes = {40.0, -40.0}, float edge = {0.4}> {
        later = Slice(samples, one, end)  earlier = Slice(samples, zero, last)  steps = Sub(later, earlier)
        change = ReduceL2(steps)  size = ReduceL2(samples)  pace = Div(change, size)
        over = Sub(pace, edge)  logits = Mul(over, slopes)  scores = Sigmoid(logits)
    }"""
    folder.mkdir(exist_ok=True)
    onnx.save(onnx.parser.parse_model(graph), folder / "model.onnx")
    (folder / "config.json").write_text('{"id2label": {"0": "Bark", "1": "Moo"}}\n')


def made_up(name: str, shape: tuple[int, ...]) -> Array:
    """A tensor that depends on its name alone. The test in Rust makes the same."""
    x = (np.arange(np.prod(shape), dtype="u4") + np.uint32(zlib.crc32(name.encode()))) * np.uint32(0x9E3779B1)
    x = (x ^ (x >> 15)) * np.uint32(0x85EBCA6B)
    is_scale = "layernorm" in name and name.endswith("weight")
    return np.asarray(((x >> 8).astype("f4") / 2**24 - 0.5) / 8 + is_scale).reshape(shape)


def tagger(samples: Array) -> Any:
    """The weights pass through a file, so that its tensor names are the ones that the graph must know."""
    kind, extract = transformers.ASTForAudioClassification, transformers.ASTFeatureExtractor()
    with tempfile.TemporaryDirectory() as folder:
        kind(transformers.ASTConfig(num_labels=527)).save_pretrained(folder)
        path = Path(folder) / "model.safetensors"
        size, shapes = path.stat().st_size, {name: old.shape for name, old in load_file(path).items()}
        save_file({name: made_up(name, shape) for name, shape in shapes.items()}, path, {"format": "pt"})
        features = extract(samples[: 8 * RATE], sampling_rate=RATE, return_tensors="pt").input_values
        scores = kind.from_pretrained(folder)(features).logits.sigmoid()
    return {
        "file_size": size,
        "features": features.flatten()[::131].double().round(decimals=4).tolist(),
        "scores": scores.flatten().double().round(decimals=5).tolist(),
    }


def whisper(samples: Array) -> Any:
    name, revision = pinned("whisper")
    processor = transformers.AutoProcessor.from_pretrained(name, revision=revision)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name, revision=revision)
    features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    written = model.generate(features, language="en", task="transcribe")[0].tolist()
    read = [50258, 50259, 50359, 50363, *(token for token in written if token < 50257)]
    logits, tokens = model(features, decoder_input_ids=torch.tensor([read])).logits[0].topk(5)
    return {
        "text": processor.decode(written, skip_special_tokens=True).strip(),
        "read": read,
        "tokens": tokens.tolist(),
        "logits": logits.double().round(decimals=4).tolist(),
    }
