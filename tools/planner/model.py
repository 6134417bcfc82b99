"""flan-t5-small with a low-rank adapter. At each step it writes a keyword, or points at a word of the input."""

import json
from pathlib import Path

import torch
from language import SYMBOLS, Example, Quote
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, T5ForConditionalGeneration

WIDTH, RANK, POINTER = 512, 9, 96
MOST_PIECES = 8
# What is written next: a keyword, a quote's first word, or its last.
KEYWORD, FIRST, LAST = range(3)
NEVER = -1e4


class Adapted(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = layer.weight
        self.down = nn.Parameter(torch.randn(RANK, layer.in_features) * layer.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, RANK))
        # T5's layers differ a hundredfold in size, and each must change in proportion.
        self.scale = float(layer.weight.float().std()) * layer.in_features**0.5 / 3

    def forward(self, x: Tensor) -> Tensor:
        rows, down, up = x.flatten(0, -2), self.down.to(x.dtype), (self.scale * self.up).to(x.dtype)
        return torch.addmm(rows @ self.weight.T, rows @ down.T, up.T).unflatten(0, x.shape[:-1])


class Planner(nn.Module):
    def __init__(self, repository: str, revision: str) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(repository, revision=revision)
        self.t5 = T5ForConditionalGeneration.from_pretrained(
            repository, revision=revision, dtype=torch.bfloat16, dropout_rate=0.0
        ).requires_grad_(False)
        self.known: dict[str, list[int]] = {}
        for module in [*self.t5.encoder.modules(), *self.t5.decoder.modules()]:
            for name, layer in module.named_children():
                if isinstance(layer, nn.Linear):
                    setattr(module, name, Adapted(layer))
                elif name == "act":
                    module.act = nn.GELU("tanh")

        # A keyword begins as its words do, and the end of the query as the start of the reply.
        def rows(weights: Tensor, otherwise: int) -> Tensor:
            pieces = [self.pieces(symbol.strip('"')) if symbol else [otherwise] for symbol in SYMBOLS]
            return torch.stack([weights[own].float().sum(0) / len(own) ** 0.5 for own in pieces])

        self.size = float(self.t5.shared.weight.float().std())
        self.read = nn.Parameter(rows(self.t5.shared.weight, 0) / self.size / 4)
        self.written = nn.Parameter(rows(self.t5.lm_head.weight, 1) / 4)
        # For a quote's first and last word: how it is read back, and how it is pointed at.
        self.roles = nn.Parameter(torch.randn(2, WIDTH) / 8)
        self.queries = nn.Linear(WIDTH, 2 * POINTER, bias=False)
        self.keys = nn.Linear(WIDTH, 2 * POINTER, bias=False)

    def pieces(self, word: str) -> list[int]:
        if word not in self.known:
            self.known[word] = self.tokenizer.encode(word, add_special_tokens=False)[:MOST_PIECES]
        return self.known[word]

    def logits(self, examples: list[Example], steps: Tensor, kinds: Tensor) -> Tensor:
        """For each of the `steps`, given those before it: the keywords', and then the words'."""
        inputs, places = [], []
        for example in examples:
            pieces, own = list(self.pieces(f"{example.task}:")), []
            for word in example.words:
                own.append(len(pieces))
                pieces += self.pieces(word)
            inputs.append(torch.tensor([*pieces, self.tokenizer.eos_token_id]))
            places.append(torch.tensor(own))
        pieces, place = pad_sequence(inputs, batch_first=True), pad_sequence(places, batch_first=True)
        states = self.t5.encoder(pieces, attention_mask=pieces > 0).last_hidden_state
        words = states.gather(1, place[..., None].expand(-1, -1, WIDTH)).float()

        steps = steps.clamp(min=0)
        pointed = (steps - len(SYMBOLS)).clamp(min=0)
        quoted = (
            words.gather(1, pointed[..., None].expand(-1, -1, WIDTH)) + self.roles[(kinds - 1).clamp(min=0)]
        )
        said = torch.where(kinds[..., None] == KEYWORD, self.read[steps.clamp(max=len(SYMBOLS) - 1)], quoted)
        given = 4 * self.size * torch.cat([self.read[0].expand(len(steps), 1, -1), said[:, :-1]], 1)
        out = self.t5.decoder(
            inputs_embeds=given.bfloat16(),
            encoder_hidden_states=states,
            encoder_attention_mask=pieces > 0,
            use_cache=False,
        ).last_hidden_state.float()

        queries, keys = self.queries(out).chunk(2, -1), self.keys(words).chunk(2, -1)
        first, last = (query @ key.mT for query, key in zip(queries, keys, strict=True))
        is_last = kinds[..., None] == LAST
        is_behind = torch.arange(place.shape[1]) < pointed.roll(1, 1)[..., None]
        at_words = torch.where(is_last, last + NEVER * is_behind, first) + NEVER * (place == 0)[:, None]
        return torch.cat([4 * out @ self.written.T + NEVER * is_last, at_words], -1)

    def forward(self, examples: list[Example]) -> tuple[Tensor, Tensor]:
        """The loss, and which examples are written wholly right."""
        rows = []
        for example in examples:
            own = []
            for step in [*example.steps, ""]:
                if isinstance(step, Quote):
                    own += [(len(SYMBOLS) + step.first, FIRST), (len(SYMBOLS) + step.last, LAST)]
                else:
                    own.append((SYMBOLS.index(step), KEYWORD))
            rows.append(torch.tensor(own))
        steps, kinds = pad_sequence(rows, batch_first=True, padding_value=-1).unbind(-1)
        logits = self.logits(examples, steps, kinds)
        loss = cross_entropy(logits.mT, steps, ignore_index=-1, reduction="sum") / len(examples)
        return loss, ((logits.argmax(-1) == steps) | (steps < 0)).all(1)

    def save(self, path: Path) -> None:
        """`tools/export/planner.py` names the same tensors."""
        tensors = {
            "planner.read": 4 * self.read,
            "planner.roles": 4 * self.roles,
            "planner.size": torch.tensor([self.size]),
            "planner.written.weight": 4 * self.written,
            "planner.queries.weight": self.queries.weight,
            "planner.keys.weight": self.keys.weight,
        }
        for name, layer in self.t5.named_modules():
            if isinstance(layer, Adapted):
                tensors |= {f"{name}.weight.down": layer.down, f"{name}.weight.up": layer.scale * layer.up}
        halves = {name: tensor.detach().half() for name, tensor in tensors.items()}
        save_file(halves, path, {"symbols": json.dumps(SYMBOLS)})
