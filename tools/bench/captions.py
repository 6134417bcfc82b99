"""Embeds the captions that the tables in `prompts/` give, so that no user's machine has to."""

import product
import torch
from clips import ROOT
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

PROMPTS = ROOT / "prompts"


def rows(table: str) -> list[list[str]]:
    lines = (PROMPTS / table).read_text().splitlines()
    return [line.split(":") for line in lines if line.strip() and not line.startswith("#")]


def first_names(entries: str) -> list[str]:
    return [entry.split("/")[0].strip(" *~").lower() for entry in entries.split(",")]


def things() -> set[str]:
    nouns = [name for row in rows("nouns.txt") for entries in row for name in first_names(entries)]
    parts = [name for row in rows("parts.txt") for name in first_names(row[row[0] == "others"])]
    looks = {heading: first_names(entries) for heading, entries in rows("looks.txt")}
    garments = [name for heading, names in looks.items() if heading.startswith("worn") for name in names]
    worn = [f"{colour} {garment}" for colour in looks["colours"] for garment in garments]
    # The first is the heading that the parts are listed under.
    return {"part of something", *nouns, *parts, *looks["subjects"], *worn}


def main() -> None:
    name, revision = product.pinned("siglip2")
    tower = AutoModel.from_pretrained(name, revision=revision).text_model.eval()
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    form = (PROMPTS / "caption.txt").read_text().strip()
    captions, embeddings = sorted(form.replace("{{ thing }}", thing) for thing in things()), []
    tokens = tokenizer(captions, padding="max_length", max_length=64, return_tensors="pt").input_ids
    with torch.inference_mode():
        for batch in tokens.split(32):
            embeddings += [row.half() for row in torch.nn.functional.normalize(tower(batch).pooler_output)]
    save_file(dict(zip(captions, embeddings, strict=True)), ROOT / "models" / "captions.safetensors")


if __name__ == "__main__":
    main()
