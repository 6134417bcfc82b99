"""A sentence with its selector, aligned word by word."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from heads import ROLES
from language import Target, align

# Two targets part at the last of these between their subjects.
JOINTS = {",", "and", "plus", "with", "as", "or"}


@dataclass
class Example:
    """Position 0 stands before the first word."""

    words: list[str]
    targets: list[Target]
    roles: list[int]
    # For each target: its positions, the position that tells its count, and the positions of each cue's words.
    clauses: list[tuple[range, int, list[list[int]]]]

    @staticmethod
    def of(words: list[str], targets: list[Target]) -> "Example":
        words = ["", *words]
        aligned, roles = align(words, targets), [0] * len(words)
        for target, (subject, quotes) in zip(targets, aligned, strict=True):
            for role, places in [
                ("subject", subject),
                *zip((cue.test for cue in target.cues), quotes, strict=True),
            ]:
                for at in places:
                    roles[at] = ROLES.index(role)
        edges = [0]
        for (before, _), (after, _) in itertools.pairwise(aligned):
            between = range(max(before, default=0) + 1, min(after, default=0))
            edges.append(
                max((at for at in between if words[at] in JOINTS and not roles[at]), default=between.start)
            )
        spans = map(range, edges, [*edges[1:], len(words)])
        clauses = [
            (span, max(subject, default=0), quotes)
            for span, (subject, quotes) in zip(spans, aligned, strict=True)
        ]
        if not all(span for span, _, _ in clauses):
            raise ValueError("the targets are out of order")
        return Example(words, targets, roles, clauses)


def usable(pairs: list[tuple[list[str], list[Target]]]) -> Iterator[Example]:
    for words, targets in pairs:
        try:
            yield Example.of(words, targets)
        except ValueError:
            continue
