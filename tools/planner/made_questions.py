"""Makes questions, query first, from the templates and words in `questions/`."""

import random
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from language import Example, table

FOLDER = Path(__file__).parent / "questions"
TEMPLATES, VERBS = table(FOLDER / "templates.tsv"), table(FOLDER / "verbs.tsv")
WORDS = {slot: wordings.split(", ") for slot, wordings in table(FOLDER / "words.tsv")}
PASTS = (
    "go went,come came,run ran,drive drove,stand stood,keep kept,leave left,fly flew,fall fell,take took,sit sat,"
    "lie lay,kneel knelt,bend bent,get got,rise rose,ride rode,lead led,make made,wear wore,hold held,have had,"
    "eat ate,sleep slept,swim swam,spin spun,break broke,shut shut,light lit,shake shook,read read,put put,"
    "throw threw,catch caught,hit hit,set set,begin began"
)


@dataclass
class Phrase:
    text: str
    meaning: str


def inflected(verb: str, form: str) -> str:
    if form == "do":
        return verb
    if form == "does":
        return {"have": "has"}.get(verb) or re.sub(
            r"(?<=[^aeiou])y$", "ie", re.sub(r"(o|s|sh|ch)$", r"\1e", verb)
        ) + "s"
    doubled = verb + verb[-1] if re.fullmatch(r"[^aeiou]*[aeiou][gmnpt]|begin|squat", verb) else verb
    if form == "doing":
        return re.sub(r"e$", "", re.sub(r"ie$", "y", doubled)) + "ing"
    pasts = dict(pair.split() for pair in PASTS.split(","))
    return pasts.get(verb) or re.sub(r"e$", "", re.sub(r"(?<=[^aeiou])y$", "i", doubled)) + "ed"


def word(slot: str) -> Phrase:
    text, _, meaning = random.choice(WORDS[slot]).partition("=")
    return Phrase(
        text, meaning or " ".join(f'{"or " * (" or " in text)}"{one}"' for one in text.split(" or "))
    )


def cues(text: str, meaning: str) -> Phrase:
    """`%` stands for another thing, `*` for all the words and `^` for the first."""
    thing = word("thing")
    text = text.replace("%", thing.text)
    meaning = (
        meaning.replace("%", thing.meaning).replace("*", f'"{text}"').replace("^", f'"{text.split()[0]}"')
    )
    return Phrase(text, f"| {meaning}")


def verb(form: str) -> Phrase:
    text, meaning = random.choice(VERBS)
    first, *rest = text.split()
    return cues(" ".join([inflected(first, form), *rest]), meaning)


def noun(count: str, is_plural: bool) -> Phrase:
    text = word("kind").text.split("/")[is_plural]
    return Phrase(text, f'{count} "{text}"')


def state() -> Phrase:
    chosen = word("is")
    return cues(chosen.text, chosen.meaning)


class Filler:
    def __init__(self, sentences: list[list[str]]) -> None:
        """Things are described as in the written `sentences` that are noun phrases."""
        phrases = [
            Phrase(text.lower().rstrip(".")[4:], selector)
            for text, selector in sentences
            if text.lower().startswith("the ")
            and len(text.split()) < 10
            and not re.search(r"[+,]| (is|are|was|were|has) ", text + selector)
        ]
        self.described = {
            count: [one for one in phrases if one.meaning.startswith(count)] for count in ("one", "all")
        }

    def thing(self, count: str) -> Phrase:
        bare, chance = noun(count, count == "all"), random.random()
        if chance < 0.45:
            return bare
        if chance < 0.6:
            colour = word("colours").text.split()[0]
            return Phrase(f"{colour} {bare.text}", f'{bare.meaning} | looks "{colour}"')
        return random.choice(self.described[count])

    def phrase(self, slot: str) -> Phrase:
        match slot:
            case "do" | "does" | "doing" | "did":
                return verb(slot)
            case "is":
                return state()
            case "kind" | "kinds":
                return noun("one", slot == "kinds")
            case "all":
                return self.thing("all")
            case "one" | "plain" if random.random() < 0.12:
                order, bare = word("ordinal"), noun("one", False)
                return Phrase(f"the {order.text} {bare.text}", f"{bare.meaning} | enters {order.meaning}")
            case "one" | "a" | "plain":
                chosen = noun("one", False) if slot == "plain" else self.thing("one")
                return Phrase(f"{'a' if slot == 'a' else 'the'} {chosen.text}", chosen.meaning)
            case "some" if random.random() < 0.5:
                bare = noun("one", False)
                return Phrase(f"{random.choice(['a', 'any', 'either', 'one', ''])} {bare.text}", bare.meaning)
            case "some":
                chosen = word(slot)
                return Phrase(chosen.text, f"one {chosen.meaning}")
            case "than":
                than, number = word(slot), word("number")
                return Phrase(f"{than.text} {number.text}", f"{than.meaning} {number.meaning}")
            case "clause" | "gerund" | "shot":
                who, text = f"the {noun('one', False).text}", verb("doing").text
                if slot == "clause":
                    text = f"{random.choice([who, who, 'she', 'they'])} {verb(random.choice(['does', 'did'])).text}"
                return Phrase(who, f'"{who}"') if slot == "shot" else Phrase(text, f'"{text}"')
        return word(slot)

    def example(self) -> Example:
        text, query = random.choice(TEMPLATES)
        text = re.sub(r"\[([^]]*)\]", lambda choice: random.choice(choice[1].split("/")), text)
        meanings = {}
        for slot in re.findall(r"{(\w+)}", text):
            chosen = self.phrase(slot)
            text = text.replace(f"{{{slot}}}", chosen.text)
            meanings["verb" if slot in ("do", "does", "doing", "did") else slot] = chosen.meaning
        if "{pronoun}" in query:
            pronouns = dict(one.split("=") for one in WORDS["pronoun"])
            meanings["pronoun"] = next(pronouns[one] for one in text.split() if one in pronouns)
        for slot, negated in (("verb", "not"), ("is", "isnt")):
            each = [f"| {cue.strip()}" for cue in meanings.get(slot, "").split("|")[1:]]
            meanings[negated] = " ".join(cue.replace("| ", "| not ") for cue in each)
            meanings[f"{slot}@"] = " ".join(
                cue + f" {meanings.get('when')}" * (" at " not in cue) for cue in each
            )
            meanings[f"{slot}#"] = " ".join(
                cue + f" {meanings.get('order')}" * (" at " not in cue) for cue in each
            )
        query = re.sub(r"{([^}]+)}", lambda slot: meanings[slot[1]], query)
        return Example.of("question" if ": " in query else "sentence", text, query)


def questions(sentences: list[list[str]], count: int) -> list[Example]:
    filler, made = Filler(sentences), list[Example]()
    while len(made) < count:
        # Now and then, two parts of a question claim the same words.
        with suppress(ValueError):
            made.append(filler.example())
    return made


def options() -> list[Example]:
    return [Example.of(*row) for row in table(FOLDER / "options.tsv")]
