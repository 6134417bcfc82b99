"""Further examples, made from the written ones, so that cues are learned apart from each other."""

import random
from collections import defaultdict
from collections.abc import Iterator

from language import COUNTS, EVENTS, ORDERS, RANKS, SOUNDS, Example, Quote

ORDINALS = {"second": "2nd", "third": "3rd", "fourth": "4th", "fifth": "5th"}
OWN_WORDS = ("looks", "doing", "where", "sound", "says", "part of")


def spliced(example: Example, start: int, end: int, words: list[str]) -> Example:
    """The example with other `words` from `start` up to `end`."""
    shift = len(words) - (end - start)

    def moved(step: str | Quote) -> str | Quote:
        if isinstance(step, str):
            return step
        return Quote(
            step.first + shift * (step.first >= end), step.last + shift * (step.last >= end - (end > start))
        )

    return Example(
        example.task, example.words[:start] + words + example.words[end:], [*map(moved, example.steps)]
    )


def misspelt(word: str) -> str:
    if not word.isalpha() or len(word) < 6 or random.random() > 0.03:
        return word
    at = random.randrange(1, len(word) - 1)
    return random.choice([word[:at] + word[at + 1 :], word[:at] + word[at + 1] + word[at] + word[at + 2 :]])


def slots(example: Example) -> Iterator[tuple[object, Quote]]:
    """Its quotes, each with what another must share to take its place."""
    subject = 0
    for at, quote in enumerate(example.steps):
        if isinstance(quote, Quote):
            keyword, first, last = (
                example.steps[at - 1],
                example.words[quote.first],
                example.words[quote.last],
            )
            if keyword in COUNTS.split(","):
                subject = quote.first
                if len(last) > 4 and not last.startswith(("every", "some")):
                    yield ("subject", keyword == "one", last.endswith("s")), quote
            elif keyword in OWN_WORDS:
                form = [first.endswith(ending) for ending in ("ing", "ed", "s")]
                yield (keyword, *form, quote.first < subject, example.steps[at - 2] == "not"), quote
            else:
                yield "name", quote


def recombined(examples: list[Example], count: int) -> list[Example]:
    """Examples with others' quoted words in the place of their own, and some without an article or misspelt."""
    stock = defaultdict(list)
    for example in examples:
        for slot, quote in slots(example):
            stock[slot].append(example.words[quote.first : quote.last + 1])
    made = []
    for example in random.choices(examples, [len(example.words) for example in examples], k=count):
        for slot, quote in sorted(slots(example), key=lambda slot: -slot[1].first):
            if random.random() < 0.6:
                words = [*map(misspelt, random.choice(stock[slot]))]
                example = spliced(example, quote.first, quote.last + 1, words)
        if example.words[0] in ("the", "a", "an") and random.random() < 0.2:
            example = spliced(example, 0, 1, [])
        made.append(example)
    return made


def simple(examples: list[Example]) -> list[tuple[Example, Quote]]:
    """Those about one named thing, with no order and no period, each with its subject."""
    others = {*COUNTS.split(","), *ORDERS.split(","), "at start", "at end"}
    return [
        (one, subject)
        for one in examples
        if one.steps[0] == "one"
        and isinstance(subject := one.steps[1], Quote)
        and not others & {*one.steps[1:]}
    ]


def joined(examples: list[Example], count: int) -> list[Example]:
    """One example, and then what another says after its bare subject."""
    # Movement is left unsaid beside other cues, and so is sound.
    heads = [
        (one, subject)
        for one, subject in simple(examples)
        if len(one.words) < 10 and not {"moving", "sounds", "part of"} & {*one.steps}
    ]
    tails = [
        (one, subject) for one, subject in heads if one.words[: subject.first] == ["the"] and one.steps[2:]
    ]
    made: list[Example] = []
    while len(made) < count:
        (head, own), (tail, subject) = random.choice(heads), random.choice(tails)
        if not {*head.steps[2:]} & {step for step in tail.steps if isinstance(step, str)}:
            joint = random.choice([["and"], [","], [",", "and"]]) if head.words[own.last + 1 :] else []
            whole = spliced(tail, 0, subject.last + 1, head.words + joint)
            made.append(Example(head.task, whole.words, head.steps + whole.steps[2:]))
    return made


def ordered(examples: list[Example]) -> list[Example]:
    """Examples with an ordinal put in. It ranks by their first cue that can."""
    made, keywords = [], f"{RANKS},{EVENTS},{SOUNDS}".split(",")
    for one, _ in simple(examples):
        ranking = next((keyword for keyword in keywords if keyword in one.steps), None)
        if ranking and one.words[0] == "the" and "not" not in one.steps:
            word, order = random.choices(list(ORDINALS.items()), [6, 3, 1, 1])[0]
            one = spliced(one, 1, 1, [word])
            one.steps.insert(one.steps.index(ranking) + 1, order)
            made.append(one)
    return made
