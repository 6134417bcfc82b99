"""The query language of `src/query`, as far as training needs it: a query as the steps in which it is written."""

import re
from dataclasses import dataclass
from pathlib import Path

COUNTS = "one,two,three,four,five,six,all"
ORDERS = "first,2nd,3rd,4th,5th,last"
ASKS = (
    "count,more than,fewer than,at least,at most,exactly,whether,when,duration,times,which,way,side,colour,holder,"
    "listen,earliest,latest,look,at once,after,until,while,or"
)
QUOTING = (
    "looks,doing,where,sound,says,near,far from,left of,right of,above,below,before,behind,toward,away from,"
    "follows,followed by,rides,ridden by,carried by,goes with,goes against,other than,part of,passes"
)
RANKS = "left,right,top,bottom,front,back,large,small,tall,fast,slow,travels,leads,trails"
EVENTS = (
    "goes left,goes right,goes up,goes down,goes closer,goes away,jumps,turns,turns left,turns right,stops,enters,"
    "leaves,starts,falls,gets down,gets up"
)
SOUNDS = (
    "sounds,sounds loud,sounds quiet,sounds long,sounds brief,sounds fast,sounds slow,sounds high,sounds low,"
    "sounds left,sounds right"
)
# The subject of a sentence that has no word for a thing.
UNNAMED = '"object"'
# The first ends the query.
SYMBOLS = [
    "",
    UNNAMED,
    *f"{COUNTS},{ORDERS},{ASKS},{QUOTING},{RANKS},{EVENTS},{SOUNDS}".split(","),
    *["not", "at start", "at end", "middle", "moving", "still", "followed", "silent"],
]
_KEYWORDS = "|".join(sorted(SYMBOLS[2:], key=len, reverse=True))
_STEP = re.compile(rf'\s*[|+:]?\s*(?:"([^"]+)"|({_KEYWORDS})\b)')


@dataclass(frozen=True)
class Quote:
    """The positions of its first and last word."""

    first: int
    last: int


@dataclass
class Example:
    # What is read: a `sentence`, a `question`, or an option about a `way` or a `side`.
    task: str
    words: list[str]
    steps: list[str | Quote]

    @staticmethod
    def of(task: str, text: str, query: str) -> "Example":
        example, taken, query = Example(task, tokens(text), []), set[int](), query.strip()
        while query:
            step = _STEP.match(query)
            if not step:
                raise ValueError(f"no keyword at: {query}")
            if step[1] == UNNAMED.strip('"'):
                example.steps.append(UNNAMED)
            elif step[1]:
                quote = find(example.words, step[1], taken)
                taken.update(range(quote.first, quote.last + 1))
                example.steps.append(quote)
            else:
                example.steps.append(step[2])
            query = query[step.end() :]
        return example


def tokens(text: str) -> list[str]:
    """Lower-case words, with commas and a possessive's ending as words of their own."""
    found = re.findall(r"[^\W_]+(?:(?:-|'(?!s\b))[^\W_]+)*|(?<=\w)'s\b|[,;]", text.lower().replace("’", "'"))
    return [token.replace(";", ",") for token in found]


def find(words: list[str], quoted: str, taken: set[int]) -> Quote:
    """The first run of `quoted` that is not `taken`. It may hold commas."""
    wanted = [word for word in tokens(quoted) if word != ","]
    places = [at for at, word in enumerate(words) if word != ","]
    for start in range(len(places)):
        run = places[start : start + len(wanted)]
        if [words[at] for at in run] == wanted and not taken.intersection(run):
            return Quote(run[0], run[-1])
    raise ValueError(f'"{quoted}" is not in: {" ".join(words)}')


def table(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text().splitlines() if line and not line.startswith("#")]
