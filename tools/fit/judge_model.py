"""The judge: a candidate's score is a sum of named terms, and "none" has a probability of its own.

`src/judges/fitted/inputs.rs` gives the measures. All that compares one candidate with another happens here, so that
training can take candidates away. Tensors are [item, cue, candidate, rival], less the axes that do not apply.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

COLUMNS = [
    "x1",
    "y1",
    "x2",
    "y2",
    "kind_log_odds",
    "detected",
    "person",
    "certainty",
    "confidence",
    "steadiness",
    "is_located",
    "sentence",
    "subject",
    "best_noun",
    "sort",
    "in_view",
    "pace",
    "is_video",
    "is_listed",
    "has_label",
    "is_person",
    "is_anything",
]
FAMILIES = [
    "looks",
    "doing",
    "where",
    "side",
    "depth",
    "size",
    "pace",
    "moving",
    "heading",
    "event",
    "relation",
    "other_than",
    "sound",
]
INPUTS = ("rows", "inside", "sorts", "measures", "ahead", "sentence", "wanted")
SENTENCE = 384
NEVER = -1e4
# Something that is to be hidden is picked down to this probability, since a miss is the worse error.
HIDING = 0.05
# Where a number is asked for, it is made up with those down to this probability, and not with another kind of thing.
FEWER = 0.05
# What it gains in log-odds where all are wanted: a stray one among them does not make the result wrong.
LOCATED = 4.0
# What SigLIP counts for where the detector does not name the kind. The pictures cannot teach this: they are COCO's,
# on which the detector was trained.
UNLABELLED = 0.5


def logit(probability: Tensor) -> Tensor:
    return ((probability + 0.01) / (1.01 - probability)).log()


def lag(values: Tensor, belongs: Tensor) -> Tensor:
    """How far each is behind the best of those that belong."""
    best = (values + 2 * (belongs + 1e-6).log()).amax(-1, keepdim=True)
    return (values - best).clamp(-8, 0)


class Weights(nn.Module):
    """A weighted sum, which training draws towards the weights that it begins with."""

    def __init__(self, *begun: float) -> None:
        super().__init__()
        self.begun, self.change = torch.tensor(begun), nn.Parameter(torch.zeros(len(begun)))

    def forward(self, *features: Tensor | float) -> Tensor:
        weights = self.begun + self.change
        return sum((weights[at] * feature for at, feature in enumerate(features)), torch.zeros(()))


class ByFamily(nn.Module):
    """A weight for each family of cues. A family with few examples gets what they all share."""

    def __init__(self, begun: float, is_positive: bool = True) -> None:
        super().__init__()
        self.begun, self.is_positive = begun, is_positive
        self.change, self.own = nn.Parameter(torch.zeros(1)), nn.Parameter(torch.zeros(len(FAMILIES)))

    def forward(self, families: Tensor) -> Tensor:
        change = self.change + families @ self.own
        return (self.begun * change.exp() if self.is_positive else self.begun + change)[..., None]


class Ranker(nn.Module):
    """How well a box's place, size and ranks among its rivals suit a sentence."""

    def __init__(self, width: int = 96) -> None:
        super().__init__()
        self.words = nn.Sequential(
            nn.Linear(SENTENCE, 192, bias=False),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Linear(192, width, bias=False),
        )
        self.place = nn.Sequential(nn.Linear(8 * 6, 128), nn.ReLU(), nn.Linear(128, width))

    def forward(self, sentence: Tensor, boxes: Tensor, belongs: Tensor) -> Tensor:
        x1, y1, x2, y2 = boxes.unbind(-1)
        width, height = (x2 - x1 + 0.01).log(), (y2 - y1 + 0.01).log()
        own = torch.stack(
            [x1, y1, x2, y2, (x1 + x2) / 2, (y1 + y2) / 2, (width + height) / 8 + 1, height / 4 + 1], -1
        )
        gaps, rivals = own[:, None] - own[:, :, None], belongs[:, None, :, None]
        above, total = (rivals * (40 * gaps).sigmoid()).sum(2), rivals.sum(2) + 1e-3
        half = belongs[..., None] / 2
        ranks = [
            (above - half).clamp(max=4) / 2,
            (total - above - half).clamp(max=4) / 2,
            2 * above / total - 1,
        ]
        offset = 4 * (rivals * gaps).sum(2) / total
        features = torch.cat([4 * own - 2, *ranks, offset, offset.abs()], -1)
        return (self.place(features) * self.words(8 * sentence)[:, None]).sum(-1) / 4


class Given:
    """A batch's inputs by name. Sizes, times and probabilities among the attributes are logarithms."""

    def __init__(self, inputs: dict[str, Tensor]) -> None:
        self.inputs, self.sentence = inputs, inputs["sentence"]
        self.columns = dict(zip(COLUMNS, inputs["rows"].unbind(-1), strict=True))
        self.area = ((self["x2"] - self["x1"]) * (self["y2"] - self["y1"]) + 1e-5).log()
        self.in_view, self.pace = (self["in_view"] + 0.05).log(), (self["pace"] + 0.3).log()[:, None]
        # A face or a plate has a detector of its own, so SigLIP's view of it does not count.
        self.is_free = 1 - self["is_located"]
        self.is_boxed = (self["certainty"] > 0).float()
        self.is_undetected = (1 - self["detected"]) * (1 - self["is_anything"])

        self.families, others = inputs["sorts"][..., : len(FAMILIES)], inputs["sorts"][..., len(FAMILIES) :]
        self.is_negated, self.ranks, self.skipped = (one[..., None] for one in others.unbind(-1))
        self.is_cue, self.is_plain = self.families.sum(-1, keepdim=True), (self.skipped == 0).float()
        self.is_bare = 1 - self.is_cue.amax(1)
        self.score, contrast, holds, self.has_rank, self.gap = inputs["measures"].unbind(-1)
        self.gap, self.cues = (8 * self.gap).log1p(), self.is_cue.sum(1, keepdim=True).clamp(min=1).log()
        self.contrast, self.holds = ((contrast + 0.02) / 1.02).log(), ((holds + 0.005) / 1.005).log()

    def __getitem__(self, column: str) -> Tensor:
        return self.columns[column]

    def is_of(self, *families: str) -> Tensor:
        return sum((self.families[..., FAMILIES.index(name), None] for name in families), torch.zeros(()))


def places_off(given: Given, belongs: Tensor) -> Tensor:
    """How far each is from the place that a ranking asks for, among the rivals that belong."""
    # A rival that is seen only briefly is ahead only briefly, unless the ranking is by time.
    is_lasting, in_view = given.is_of("side", "depth", "size", "pace", "relation"), given["in_view"]
    seen = (in_view[:, None] / (in_view[:, :, None] + 1e-3)).clamp(max=1)
    share = 1 + is_lasting[..., None] * (seen[:, None] - 1)
    ahead = (given.inputs["ahead"] * share * belongs[:, None, None]).sum(-1)
    rivals = (belongs.sum(-1)[:, None, None] - belongs[:, None]).clamp(min=0)
    # "All but the leftmost" leaves out one; "the ones on the left" are the leftmost half.
    of_all = given.is_negated * (rivals - 1).clamp(min=0) + (1 - given.is_negated) * rivals / 2
    wanted = given.inputs["wanted"][..., None]
    room = torch.where(wanted > 0, wanted - 1, of_all)
    off = (2 * torch.maximum(given.skipped - ahead, ahead - given.skipped - room).clamp(min=0)).log1p()
    return given.ranks * (given.has_rank * off + (1 - given.has_rank) * 1.5)


@dataclass
class Judgement:
    terms: Tensor
    doubts: Tensor
    # The log-odds that nothing fits, and that each is one of several.
    none: Tensor
    members: Tensor
    totals: Tensor


class Judge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ranker = Ranker()
        self.labelled = Weights(-1.0, 0.2, 4.0, 2.0, 0.0)
        self.anything, self.doing = Weights(0.5, 1.0), Weights(0.0, 0.0)
        self.unlabelled, self.unlisted = Weights(0.5, 0.0), Weights(1.0, 0.3, 0.0)
        self.whole = Weights(1.5, 0.6, 1.0, -1.5, -1.0, 0.3, 0.0, 0.0, 0.0)
        self.sort = Weights(0.3, 0.2, 0.2)
        self.named = Weights(1.0, 1.0)
        self.suits = Weights(0.3, 0.0, 0.0)
        self.place = Weights(0.6, -0.2)
        self.prominence = Weights(0.5, 0.5, -1.0, 0.0, 0.0, 0.0, 0.0)
        self.passes, self.matters = Weights(3.0, 2.0), Weights(3.0, 0.7)
        self.lag, self.contrast, self.rank = ByFamily(0.3), ByFamily(0.4), ByFamily(1.5)
        self.slope, self.offset, self.holds = ByFamily(1.0), ByFamily(1.0, False), ByFamily(0.3)
        self.unseen, self.trust = Weights(-1.0, 0.5), ByFamily(0.0, False)
        self.activity, self.wearer = nn.Linear(SENTENCE, 1, bias=False), nn.Linear(SENTENCE, 1, bias=False)
        nn.init.zeros_(self.wearer.weight)
        nn.init.zeros_(self.activity.weight)
        self.member = Weights(2.5, 1.0, 1.0, 1.0, 0.2, 0.3, 0.3, 0.0, 0.0, 0.0, 0.0, 0.0)
        self.none = Weights(-4.0, 0.0, 0.0)
        self.doubt_kind, self.doubt_words = (
            Weights(-1.0, -0.3, -0.2, -0.5, 0.0),
            Weights(-0.3, 0.0, 0.0, 0.0, 0.0),
        )
        self.doubt_holds, self.doubt_contrast, self.doubt_rank = ByFamily(0.5), ByFamily(0.5), ByFamily(0.5)
        self.doubt_pace, self.doubt_trust = ByFamily(0.0, False), ByFamily(0.0, False)
        # Fitted afterwards, on held-out folds.
        self.register_buffer("if_found", torch.zeros(7))
        self.register_buffer("if_absent", torch.tensor([0.0, 1.0]))

    def judge(self, inputs: dict[str, Tensor], is_there: Tensor) -> Judgement:
        """`is_there` is 0 for a candidate that only fills up the batch."""
        given, padding = Given(inputs), NEVER * (1 - is_there)
        # "The blue shirt" may mean whoever wears it. The sentence itself tells how likely that is.
        means_wearer = (6 * self.wearer(given.sentence) - 3).sigmoid() * (1 - given["is_person"])
        of_kind = self.is_of_kind(given, means_wearer)
        whole = self.is_whole(given, of_kind.exp() * is_there)
        kind = given.is_free * (of_kind + whole) + padding
        peers = (kind - kind.amax(-1, keepdim=True)).exp()
        sort, suits = self.is_of_sort(given, peers), self.suits_sentence(given, peers)
        filters = self.filters(given, peers)

        # Rankings compare only those that pass: "the leftmost red car".
        fit = kind + sort + (filters * (1 - given.ranks)).sum(1)
        size = lag(given.area + given.in_view, peers)
        # The log-probability that the subject names it. Nothing else makes up for being another kind of thing.
        is_named = given.is_free * lag(self.named(of_kind, sort), is_there)
        belongs = self.passes(1, fit - fit.amax(-1, keepdim=True)).sigmoid() * self.matters(1, size).sigmoid()
        belongs = belongs * is_named.exp()
        off = places_off(given, belongs)
        cues = filters + self.is_active(given) - self.rank(given.families) * off * self.trusted(given)
        place, prominence = self.is_in_place(given, belongs), self.is_prominent(given, peers)
        terms = torch.cat([torch.stack([kind + sort, suits, place, prominence], 1), cues], 1)
        totals = terms.sum(1)
        best = totals.softmax(-1)

        def behind(values: Tensor) -> Tensor:
            return (values - (values * best).sum(-1, keepdim=True)).clamp(-20, 0.5)

        # One of several is what fits about as well as the best does. Being small counts against a doubtful
        # detection, and never against a sure one.
        is_doubtful = (10 * (1 - given["confidence"])).clamp(0, 1)
        members = self.member(
            1,
            *map(behind, [given.is_free * whole, sort, cues.sum(1)]),
            *(behind(term) * (1 - given.is_bare) for term in [suits, place, prominence]),
            behind(prominence) * given.is_bare * is_doubtful,
            given.is_bare,
            given["is_video"],
            (inputs["wanted"] > 1).float(),
            given.is_free * (logit(given["confidence"]) - 3),
        )
        # A member must also be of the kind, and none of those that the sentence excepts.
        is_not_excepted = (given.is_of("other_than") * given.holds).sum(1)
        chance = logsigmoid(members) + is_named + is_not_excepted - 1e-4
        members = chance - (1 - chance.exp()).log()
        members = members + LOCATED * given["is_located"] * given.is_bare + padding

        # Nothing fits if even the best fails. There is a doubt for each term.
        own = self.own_doubts(given, of_kind, whole, means_wearer)
        doubts = (torch.cat([own, torch.zeros_like(own), self.failures(given, off)], 1) * best[:, None]).sum(
            -1
        )
        none = self.none(1, given["is_video"][:, 0], given.is_bare[:, 0]) + doubts.sum(1)
        return Judgement(terms, doubts, none, members, totals)

    def is_of_kind(self, given: Given, means_wearer: Tensor) -> Tensor:
        """The log-probability, from the detector where it has a label for the kind, and from SigLIP."""
        odds, is_unboxed = given["kind_log_odds"], 1 - given.is_boxed
        # How sure the detector is that it is something else.
        otherwise = (given["certainty"] - given["detected"]).clamp(min=0) * (1 - given["is_anything"])
        labelled = self.labelled(
            1, odds * given["detected"], given["detected"], given["is_anything"], otherwise
        )
        labelled = labelled + UNLABELLED * odds * given.is_undetected
        listed = UNLABELLED * odds + self.unlabelled(1, is_unboxed)
        others = given["is_listed"] * listed + (1 - given["is_listed"]) * self.unlisted(1, odds, is_unboxed)
        chance = (given["has_label"] * labelled + (1 - given["has_label"]) * others).sigmoid()
        return ((1 - means_wearer) * chance + means_wearer * given["person"] + 1e-5).log()

    def is_whole(self, given: Given, chance_of_kind: Tensor) -> Tensor:
        """The log-probability that it is one whole object, and neither a piece of one nor a group."""
        confidence, area, inside = given["confidence"], given.area, given.inputs["inside"]
        likely = (chance_of_kind * confidence)[:, None]
        is_surer = (20 * (confidence[:, None] - confidence[:, :, None])).sigmoid()
        within = (inside**2 * likely * is_surer).amax(-1)
        covered = inside.transpose(1, 2) ** 2 * likely * (area[:, None] - area[:, :, None]).clamp(max=0).exp()
        return logsigmoid(
            self.whole(
                1,
                logit(confidence),
                given["steadiness"] - 1,
                within,
                covered.sum(-1).clamp(max=1),
                given.in_view,
                given["is_video"],
                1 - given.is_boxed,
                given["certainty"] - 1,
            )
        )

    def is_of_sort(self, given: Given, peers: Tensor) -> Tensor:
        """A word such as "referee" is told from other people by how it suits each."""
        is_named = given.is_free * given["has_label"] * (1 - given["is_anything"])
        role, is_listed = is_named * lag(given["subject"] - given["best_noun"], peers), given["is_listed"]
        sort = given.is_free * self.sort(
            (given["sort"] + 0.02).log(), role * (1 - is_listed), role * is_listed
        )
        # Where no kind is named, one that does something is mostly a person.
        acts = given.is_of("doing").amax(1)
        return sort + given["is_anything"] * (given["person"] - 1) * self.anything(1, acts)

    def suits_sentence(self, given: Given, peers: Tensor) -> Tensor:
        whole, added = lag(given["sentence"], peers), lag(given["sentence"] - given["subject"], peers)
        return given.is_free * self.suits(whole, added, whole * given["is_video"])

    def is_met(self, given: Given) -> Tensor:
        """The log-probability that each cue holds, by its score."""
        odds = self.slope(given.families) * given.score + self.offset(given.families)
        return logsigmoid(odds).clamp(min=-8) * given.is_plain

    def trusted(self, given: Given) -> Tensor:
        """A cue that stands alone must be what singles the target out. One of many may be a misreading."""
        return (self.trust(given.families) * given.cues).exp()

    def filters(self, given: Given, peers: Tensor) -> Tensor:
        """What each cue counts for, apart from any ranking."""
        measured = (
            self.lag(given.families) * lag(given.score, peers[:, None]) * given.is_plain
            + self.holds(given.families) * self.is_met(given)
            + self.contrast(given.families) * given.contrast
        )
        # Beside an event, such as coming in, the start that is meant is often the thing's own.
        unseen = self.unseen(given.gap, given.gap * given.is_of("event").amax(1, keepdim=True))
        return given.is_cue * (self.trusted(given) * measured + unseen + given.holds)

    def is_active(self, given: Given) -> Tensor:
        """How well its pace suits an action."""
        pace, is_doing = given.pace, given.is_of("doing") * (1 - 2 * given.is_negated)
        return is_doing * (
            self.activity(given.sentence)[..., None] * pace + self.doing(pace, pace.clamp(max=0))
        )

    def is_in_place(self, given: Given, belongs: Tensor) -> Tensor:
        place = self.ranker(given.sentence, given.inputs["rows"][..., :4], belongs).clamp(-12, 12)
        usual = (place * belongs).sum(-1, keepdim=True) / (belongs.sum(-1, keepdim=True) + 1e-3)
        return given.is_free * self.place(1, given["is_video"]) * (place - usual)

    def is_prominent(self, given: Given, peers: Tensor) -> Tensor:
        across, down = given["x1"] + given["x2"] - 1, given["y1"] + given["y2"] - 1
        off_centre = (across**2 + down**2 + 1e-4).sqrt() / 2
        size, is_ranked = lag(given.area, peers), given.ranks.amax(1)
        return given.is_free * self.prominence(
            size,
            given.in_view,
            off_centre,
            size * is_ranked,
            size * given["is_video"],
            off_centre * is_ranked,
            # What comes or goes is in view for less long.
            given.in_view * given.is_of("event").amax(1),
        )

    def own_doubts(self, given: Given, of_kind: Tensor, whole: Tensor, means_wearer: Tensor) -> Tensor:
        """What its kind, and the sentence as a whole, add to the log-odds that nothing fits."""
        sentence, is_video, is_listed = given["sentence"], given["is_video"], given["is_listed"]
        unlike = given["kind_log_odds"].clamp(max=0) * (1 - means_wearer) * given.is_undetected
        kind = self.doubt_kind(
            of_kind, whole, (given["sort"] + 0.02).log(), unlike * is_listed, unlike * (1 - is_listed)
        )
        lead, added = ((sentence - given[other]).clamp(-8, 8) for other in ["best_noun", "subject"])
        words = self.doubt_words(lead, added, sentence + 4, lead * is_video, (sentence + 4) * is_video)
        return given.is_free[:, None] * torch.stack([kind, words], 1)

    def failures(self, given: Given, off: Tensor) -> Tensor:
        """What each cue adds to them."""
        # How much a measure that fails can tell depends on how lively the thing is.
        lively, alone = self.doubt_pace(given.families), self.doubt_trust(given.families)
        telling = (
            self.doubt_holds(given.families) * (lively * given.pace.clamp(max=2) + alone * given.cues).exp()
        )
        return given.is_cue * (
            self.doubt_rank(given.families) * off * (1 - given.is_plain)
            - telling * self.is_met(given)
            - self.doubt_contrast(given.families) * given.contrast
            - 1.5 * given.is_of("other_than") * given.holds
        )

    @staticmethod
    def pick(judged: Judgement, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Each one's probability if anything fits, which are picked, and the signs that those picks are right."""
        wanted, rows = inputs["wanted"], inputs["rows"]
        scores = torch.where(wanted == 1, judged.totals, judged.members)
        # Of two that tie, the earlier comes first.
        scores = scores - 1e-4 * torch.ones_like(scores).cumsum(-1)
        rank = (scores[:, None] > scores[:, :, None]).float().sum(-1)
        chances = torch.where(wanted == 1, scores.softmax(-1), scores.sigmoid())
        is_located = rows[..., COLUMNS.index("is_located")]
        least = 0.5 + (HIDING - 0.5) * is_located
        several = torch.where(
            wanted == 0, (chances > least).float(), ((rank < wanted) & (chances > FEWER)).float()
        )
        picked = torch.maximum(several, (rank == 0).float())
        each = picked * chances + (1 - picked) * (1 - chances)
        right = torch.where(wanted[:, 0] == 1, chances.amax(-1), (each + 1e-6).log().sum(-1).exp())
        confidence = (
            picked * logit(torch.maximum(rows[..., COLUMNS.index("confidence")], 0.95 * is_located))
        ).sum(-1) / picked.sum(-1)
        detected = (picked * (rows[..., COLUMNS.index("detected")] + is_located).clamp(max=1)).sum(
            -1
        ) / picked.sum(-1)
        is_video, is_many = rows[:, 0, COLUMNS.index("is_video")], (wanted[:, 0] != 1).float()
        right = right * (-judged.none).sigmoid()
        return (
            chances,
            picked,
            torch.stack(
                [
                    torch.ones_like(right),
                    logit(right),
                    is_many,
                    is_video,
                    is_many * logit(right),
                    confidence,
                    detected,
                ],
                -1,
            ),
        )

    def forward(self, *given: Tensor) -> tuple[Tensor, ...]:
        inputs = {name: tensor[None] for name, tensor in zip(INPUTS, given, strict=True)}
        judged = self.judge(inputs, torch.ones_like(inputs["rows"][..., 0]))
        probabilities, picked, signs = self.pick(judged, inputs)
        if_absent = self.if_absent[0] + self.if_absent[1] * judged.none.clamp(max=6)
        chances = torch.stack([-judged.none, (signs * self.if_found).sum(-1), if_absent], -1).sigmoid()
        return judged.terms, probabilities, picked, judged.doubts, chances

    def save(self, path: object) -> None:
        shapes = [(3, len(COLUMNS)), (3, 3), (2, len(FAMILIES) + 3), (2, 3, 5), (2, 3, 3), (SENTENCE,), (1,)]
        axes = [
            ["candidates"],
            ["candidates"] * 2,
            ["cues"],
            ["cues", "candidates"],
            ["cues", "candidates", "candidates"],
        ]
        torch.onnx.export(
            self.eval(),
            tuple(torch.zeros(shape) for shape in shapes),
            str(path),
            input_names=list(INPUTS),
            output_names=["terms", "probabilities", "picked", "doubts", "chances"],
            dynamic_axes={name: dict(enumerate(names)) for name, names in zip(INPUTS, axes, strict=False)},
            dynamo=False,
        )
