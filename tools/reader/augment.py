"""Further examples, made from the written ones, so that cues are learned apart from each other."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from example import Example, usable
from language import PLAIN, tokens

ARTICLES = ("the", "a", "an")
ORDINALS = {"second": "2nd", "third": "3rd", "fourth": "4th", "fifth": "5th"}
# An ordinal ranks by the first of these that the sentence has.
ORDERED = [test for test in PLAIN if test not in ("middle", "moving", "still", "followed", "silent")]


def misspelt(word: str) -> str:
    at = random.randrange(1, len(word) - 1)
    return random.choice([word[:at] + word[at + 1 :], word[:at] + word[at + 1] + word[at] + word[at + 2 :]])


def recombined(examples: list[Example], count: int) -> list[Example]:
    """Examples with other examples' quoted words in the place of their own, and some without articles or misspelt."""

    def slots(example: Example) -> Iterator[tuple[object, int, int, list[int]]]:
        for number, (target, (_, last, quotes)) in enumerate(
            zip(example.targets, example.clauses, strict=True)
        ):
            if (
                last
                and len(target.subject) > 4
                and target.subject not in ("everyone", "everybody", "someone")
            ):
                places = list(range(last + 1 - len(tokens(target.subject)), last + 1))
                yield ("subject", target.count == "one", target.subject.endswith("s")), number, -1, places
            for at, (cue, places) in enumerate(zip(target.cues, quotes, strict=True)):
                if places:
                    first = example.words[places[0]]
                    form = (
                        "ing" if first.endswith("ing") else "ed" if first.endswith("ed") else first[-1] == "s"
                    )
                    is_own = cue.test in ("looks", "doing", "where", "sound", "says")
                    yield (
                        (cue.test, form, places[0] < last, cue.negated) if is_own else cue.test == "part of",
                        number,
                        at,
                        places,
                    )

    stock = defaultdict(list)
    for example in examples:
        for kind, _, _, places in slots(example):
            stock[kind].append(example.words[places[0] : places[-1] + 1])
    made = []
    for example in random.choices(examples, [len(example.words) for example in examples], k=count):
        words, targets = list(example.words), list(example.targets)
        for kind, number, at, places in sorted(slots(example), key=lambda slot: -slot[3][0]):
            if random.random() < 0.7:
                new = [
                    misspelt(word) if word.isalpha() and len(word) > 5 and random.random() < 0.03 else word
                    for word in random.choice(stock[kind])
                ]
                words[places[0] : places[-1] + 1] = new
                cues = [
                    replace(cue, quoted=" ".join(new).replace(" 's", "'s")) if own == at else cue
                    for own, cue in enumerate(targets[number].cues)
                ]
                targets[number] = replace(
                    targets[number],
                    cues=tuple(cues),
                    subject=" ".join(new) if at < 0 else targets[number].subject,
                )
        if words[1] in ("the", "a", "an") and random.random() < 0.3:
            words[1:2] = random.choice([[], ["the"]])
        made.append((words[1:], targets))
    return list(usable(made))


def simple(examples: list[Example]) -> list[tuple[Example, int]]:
    """Those about one named thing, with no order in time, each with the position of its subject's last word."""
    single = [(one, one.clauses[0][1]) for one in examples if len(one.targets) == 1]
    return [
        (one, last)
        for one, last in single
        if last and one.targets[0].count == "one" and not any(cue.period for cue in one.targets[0].cues)
    ]


def joined(examples: list[Example], count: int) -> list[Example]:
    """One example, and then what another says after its bare subject."""
    heads = [(one, last) for one, last in simple(examples) if len(one.words) < 11]
    tails = [
        (one, last) for one, last in heads if last == 1 + (one.words[1] in ARTICLES) and one.words[last + 1 :]
    ]
    made = []
    for (head, own), (tail, last) in zip(
        random.choices(heads, k=count), random.choices(tails, k=count), strict=True
    ):
        target, more, words = head.targets[0], tail.targets[0].cues, tail.words[last + 1 :]
        is_apart = not {cue.test for cue in more} & {cue.test for cue in target.cues}
        # Movement is left unsaid beside other cues, and so is sound.
        is_implied = any(cue.test in ("moving", "sounds", "part of") for cue in (*target.cues, *more))
        if is_apart and more and not is_implied:
            joint = random.choice([["and"], [","], [",", "and"]]) if head.words[own + 1 :] else []
            made.append((head.words[1:] + joint + words, [replace(target, cues=target.cues + more)]))
    return list(usable(made))


def ordered(examples: list[Example]) -> list[Example]:
    """Examples with an ordinal put in."""
    made = []
    for one, _ in simple(examples):
        cues = one.targets[0].cues
        ranking = min(
            (cue for cue in cues if cue.test in ORDERED),
            key=lambda cue: ORDERED.index(cue.test),
            default=None,
        )
        if ranking and one.words[1] == "the" and not any(cue.order or cue.negated for cue in cues):
            word, order = random.choices(list(ORDINALS.items()), [6, 3, 1, 1])[0]
            ranked = tuple(replace(cue, order=order) if cue is ranking else cue for cue in cues)
            made.append((["the", word, *one.words[2:]], [replace(one.targets[0], cues=ranked)]))
    return list(usable(made))
