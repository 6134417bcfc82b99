"""The selector language of `src/selectors/language.rs`, as far as training and scoring need it."""

import re
from dataclasses import dataclass
from pathlib import Path

COUNTS = ["one", "two", "three", "four", "five", "six", "all"]
ORDERS = ["", "first", "2nd", "3rd", "4th", "5th", "last"]
PERIODS = ["", "at start", "at end"]
QUOTING = (  # noqa: SIM905
    "looks,doing,where,sound,says,near,far from,left of,right of,above,below,before,behind,toward,away from,"
    "follows,followed by,rides,ridden by,carried by,goes with,goes against,other than,part of"
).split(",")
PLAIN = (  # noqa: SIM905
    "left,right,top,bottom,middle,front,back,large,small,tall,fast,slow,travels,leads,trails,moving,still,"
    "goes left,goes right,goes up,goes down,goes closer,goes away,jumps,turns,turns left,turns right,stops,enters,"
    "leaves,followed,sounds,silent,sounds loud,sounds quiet,sounds long,sounds brief,sounds fast,sounds slow,"
    "sounds high,sounds low,sounds left,sounds right"
).split(",")
# The subject of a sentence that has no word for a thing.
UNNAMED = "object"

_CUE = re.compile(
    rf'(not )?(.+?)(?: "([^"]+)")?(?: ({"|".join(ORDERS[1:])}))?(?: ({"|".join(PERIODS[1:])}))?'
)


@dataclass(frozen=True)
class Cue:
    negated: bool
    test: str
    quoted: str
    order: str
    period: str


@dataclass(frozen=True)
class Target:
    count: str
    subject: str
    cues: tuple[Cue, ...]


def tokens(text: str) -> list[str]:
    """Lower-case words, with commas and a possessive's ending as words of their own."""
    found = re.findall(r"[^\W_]+(?:(?:-|'(?!s\b))[^\W_]+)*|(?<=\w)'s\b|[,;]", text.lower().replace("’", "'"))
    return [token.replace(";", ",") for token in found]


def parse(selector: str) -> list[Target]:
    targets = []
    for written in selector.split(" + "):
        head, *rest = written.strip().split(" | ")
        named = re.fullmatch(r'(\w+) "([^"]+)"', head)
        if not named or named[1] not in COUNTS:
            raise ValueError(f"no count and subject in: {head}")
        cues = []
        for text in rest:
            cue = _CUE.fullmatch(text)
            if not cue or cue[2] not in (QUOTING if cue[3] else PLAIN):
                raise ValueError(f"no cue: {text}")
            cues.append(Cue(bool(cue[1]), cue[2], cue[3] or "", cue[4] or "", cue[5] or ""))
        targets.append(Target(named[1], named[2], tuple(cues)))
    return targets


def find(words: list[str], quoted: str, taken: set[int], start: int = 0) -> list[int]:
    """The positions of the first free run of `quoted` from `start` on, or else before it. It may hold commas."""
    wanted, places = (
        [word for word in tokens(quoted) if word != ","],
        [at for at, word in enumerate(words) if word != ","],
    )
    runs = [places[at : at + len(wanted)] for at in range(len(places))]
    free = [run for run in runs if [words[at] for at in run] == wanted and not taken.intersection(run)]
    if not free:
        raise ValueError(f'"{quoted}" is not in the sentence')
    run = next((run for run in free if run[0] >= start), free[0])
    return list(range(run[0], run[-1] + 1))


def align(words: list[str], targets: list[Target]) -> list[tuple[list[int], list[list[int]]]]:
    """For each target, the positions of its subject and of each cue's quoted words."""
    taken: set[int] = set()
    aligned, start = [], 0
    for target in targets:
        is_unnamed = target.subject == UNNAMED and UNNAMED not in words
        subject = [] if is_unnamed else find(words, target.subject, taken, start)
        taken.update(subject)
        quotes = []
        for cue in target.cues:
            quotes.append(find(words, cue.quoted, taken, start) if cue.quoted else [])
            taken.update(quotes[-1])
        aligned.append((subject, quotes))
        start = max(taken, default=0)
    return aligned


def read(path: Path) -> list[tuple[str, list[Target]]]:
    """A file's examples. Its faults are raised together."""
    examples, faults = [], []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            try:
                sentence, selector = line.split("\t")[-2:]
                align(tokens(sentence), parse(selector))
                examples.append((sentence, parse(selector)))
            except ValueError as fault:
                faults.append(f"{path}:{number}: {fault}")
    if faults:
        raise SystemExit("\n".join(faults))
    return examples
