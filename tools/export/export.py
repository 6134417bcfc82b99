"""Writes every graph in `models/`. Needs only numpy and onnx: no weights and no PyTorch."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import detr
import dino
import minilm
import planner
import sam_decoder
import sam_encoder
import sam_memory
import siglip
import smolvlm
import sound_tagger
import whisper
from graph import Graph, Precision

# Name, precision, input side and whether memory attention is sparse.
TRACKER_VARIANTS: list[tuple[str, Precision, int, bool]] = [
    ("exact", "f32", 1024, False),
    ("fast", "int8", 512, True),
    ("fast-cuda", "f16", 512, True),
]


def graphs() -> Iterator[Graph]:
    for variant, precision, side, sparse in TRACKER_VARIANTS:
        for size, hiera in sam_encoder.SIZES.items():
            yield sam_encoder.encoder(f"sam-encoder-{size}.{variant}", precision, hiera, side)
        yield sam_decoder.decoder(f"sam-decoder.{variant}", precision, side)
        yield sam_memory.memory_encoder(f"sam-memory.{variant}", precision, side)
        yield sam_memory.memory_attention(f"sam-attention.{variant}", precision, side, sparse)
    yield detr.detector("detr", "int8")
    yield detr.detector("detr-cuda", "f32")
    yield dino.encoder("dino", "int8")
    yield dino.encoder("dino-cuda", "f32")
    yield minilm.encoder("minilm", "f32")
    yield planner.encoder("planner-encoder", "blocks")
    yield planner.encoder("planner-encoder-cuda", "f32")
    yield planner.decoder("planner-decoder", "blocks")
    yield planner.decoder("planner-decoder-cuda", "f32")
    yield siglip.image_encoder("siglip-image", "int8")
    yield siglip.image_encoder("siglip-image-cuda", "f16")
    yield siglip.patch_encoder("siglip-patches", "f32")
    yield siglip.text_encoder("siglip-text", "rows")
    yield siglip.text_encoder("siglip-text-cuda", "f16")
    yield smolvlm.picture_encoder("smolvlm-picture", "blocks")
    yield smolvlm.picture_encoder("smolvlm-picture-cuda", "f16")
    yield smolvlm.decoder("smolvlm-decoder", "blocks")
    yield smolvlm.decoder("smolvlm-decoder-cuda", "f32", half_attention=True)
    yield sound_tagger.tagger("ast", "f32")
    yield whisper.encoder("whisper-encoder", "f32")
    yield whisper.decoder("whisper-decoder", "blocks")
    yield whisper.decoder("whisper-decoder-cuda", "f32")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(__file__).parents[2] / "models" / "graphs"
    )
    folder = parser.parse_args().folder
    for graph in graphs():
        graph.save(folder)
