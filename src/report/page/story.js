// The trace as steps, and what they found.

const result = data.result ?? {};
const eventsOf = (type) => data.events.filter((event) => event.type === type);
const plan = eventsOf("plan").at(-1);
const objects = list(result.objects).filter(isRecord);

/** The task's folder, unless the page was saved elsewhere. */
const ownFolder = () => (/\/(report|unfinished)\.html$/.test(location.pathname) ? folderPath() : "DIR");

/** Unknown is not zero, so one call that did not report its tokens makes the sum NaN. */
const tokensOf = (usage) => (usage?.prompt_tokens ?? NaN) + (usage?.completion_tokens ?? NaN);

/** Each with its `events`, the first of each type by name, its `calls`, and what it took. */
const steps = (() => {
  const groups = [];
  for (const event of data.events.filter(({ type }) => type !== "start" && type !== "end")) {
    const last = groups.at(-1);
    const isNew = !last || last[0].step !== event.step || (event.type === "action" && last.some(({ type }) => type === "action"));
    if (isNew) groups.push([event]);
    else last.push(event);
  }
  return groups.map((events, at) => {
    const [plan, thought, action, observation] = ["plan", "thought", "action", "observation"].map((name) =>
      events.find(({ type }) => type === name),
    );
    const calls = events.filter(({ type }) => type === "model_call");
    const number = events[0].step;
    const name = plain(action?.tool) || (observation ? (observation.mistake ? "unreadable reply" : plain(data.task)) : number ? "thinking" : "plan");
    const began = groups[at - 1]?.at(-1).at_s ?? 0;
    const seconds = observation?.seconds || (plan && result.seconds?.plan) || Math.max(0, events.at(-1).at_s - began);
    const [tokens, cost] = [tokensOf, (usage) => usage?.cost_usd ?? NaN].map((of) => sum(calls.map(({ usage }) => of(usage))));
    const found = isRecord(observation?.data) ? observation.data : {};
    return { events, plan, thought, action, observation, calls, number, name, seconds, tokens, cost, found };
  });
})();

const candidatesOf = (step) => list(step.found.candidates).filter((candidate) => isNumber(candidate?.number));
/** Every candidate, as it was last judged. */
const candidates = new Map(steps.flatMap(candidatesOf).map((candidate) => [candidate.number, candidate]));
const trackOf = (candidate) => (Object.hasOwn(data.tracks, plain(candidate?.track)) ? data.tracks[candidate.track] : null);
/** A question's steps each number their candidates from 1, so only the last to bear a number can be the object. */
const objectOf = ({ number, track }) => objects.find((object) => object.candidate === number && candidates.get(number).track === track);
const keyOf = (candidate) => objectOf(candidate)?.id ?? candidate.track;
const RIVAL_COLOUR = "#ffd43b";
const colourOfCandidate = (candidate) => (objectOf(candidate) ? colourOf(objectOf(candidate).id) : candidate.picked ? colourOf(2) : RIVAL_COLOUR);

/** A stretch of time, by either of the two ways in which tools name its ends. */
function spanOf(value) {
  const [from, to] = [value?.start_s ?? value?.from_s, value?.end_s ?? value?.to_s];
  const kind = value?.label ?? value?.labels?.[0]?.label;
  const label = plain(kind ?? value?.text ?? value?.note);
  return isNumber(from) && isNumber(to) ? { from, to, label, score: value.score, isKind: Boolean(kind) } : null;
}
const spansOf = (values) => list(values).map(spanOf).filter(Boolean);

/** The planned tools and the steps taken as pairs, matched by their longest common subsequence. */
function route() {
  const [planned, taken] = [list(plan?.tools), steps.filter((step) => step.name !== "plan")];
  const common = [...planned, null].map(() => new Array(taken.length + 1).fill(0));
  for (let p = planned.length - 1; p >= 0; p--) {
    for (let t = taken.length - 1; t >= 0; t--) {
      common[p][t] = planned[p] === taken[t].name ? common[p + 1][t + 1] + 1 : Math.max(common[p + 1][t], common[p][t + 1]);
    }
  }
  const pairs = [];
  for (let p = 0, t = 0; p < planned.length || t < taken.length; ) {
    if (p < planned.length && planned[p] === taken[t]?.name) pairs.push([planned[p++], taken[t++]]);
    else if (p < planned.length && (t === taken.length || common[p + 1][t] >= common[p][t + 1])) pairs.push([planned[p++], null]);
    else pairs.push([null, taken[t++]]);
  }
  return pairs;
}
