// Why each candidate won or lost, from the totals that decided and the user's corrections.

const TERM_MEANINGS = new Map([
  ["kind", "how much it looks like the kind of thing that is named"],
  ["place", "how well its place and size among its rivals suit the words"],
  ["prominence", "how large and central it is, and how long in view"],
  ["the sentence as a whole", "how well its picture matches all the words together"],
]);
/** Further losers are folded away. */
const RIVALS_SHOWN = 5;
/** A smaller difference would be printed as 0.0. */
const LEAST_GAP = 0.05;
const inTenths = (value) => Math.round(10 * value);
const decimal = (tenths) => fixed(tenths / 10, 1).replace("-", "−");

/** Each term in whole tenths that add up to the rounded `total`: those nearest to the next tenth are rounded up. */
function roundedTerms(terms, total) {
  const rounded = new Map([...terms].map(([name, value]) => [name, Math.floor(10 * value)]));
  const remainder = (name) => 10 * terms.get(name) - rounded.get(name);
  const lacking = Math.max(0, inTenths(total) - sum([...rounded.values()]));
  for (const name of [...terms.keys()].sort((a, b) => remainder(b) - remainder(a)).slice(0, lacking)) rounded.set(name, rounded.get(name) + 1);
  return rounded;
}

/** Older traces have no total, and may give one cue several terms. */
function standingOf({ number, total: recorded, terms: pairs }) {
  const terms = new Map();
  for (const [name, value] of list(pairs).filter((pair) => isNumber(pair?.[1]))) terms.set(plain(name), (terms.get(plain(name)) ?? 0) + value);
  const total = isNumber(recorded) ? recorded : sum([...terms.values()]);
  return { number, terms, total, tenths: roundedTerms(terms, total), isOld: !isNumber(recorded) };
}

/** By candidate: its `total`, its `terms`, and the `leader` that it had to beat, which is the weakest pick or else the best. */
const standings = new Map();
for (const step of steps) {
  const ranked = (target) => list(target?.standings).filter(isRecord).map(standingOf).sort((a, b) => b.total - a.total);
  const targets = list(step.found.evidence).map(ranked);
  const entries = targets.flatMap((all) => all.map((own) => ({ own, all, gap: all[0].total - own.total })));
  // A sentence may name several things. A candidate is shown against the one that it suits best.
  const best = (candidate) => entries.filter(({ own }) => own.number === candidate.number).sort((a, b) => a.gap - b.gap)[0];
  const judged = candidatesOf(step).filter(best);
  const picks = judged.filter((candidate) => candidate.picked).map((candidate) => best(candidate).own);
  for (const candidate of judged) {
    const { own, all } = best(candidate);
    standings.set(candidate, { ...own, leader: all.findLast((other) => picks.includes(other)) ?? all[0] });
  }
}

/** The terms on which a loser is behind its leader, each with how far, the worst first. */
function lossesOf(candidate) {
  const { terms, leader } = standings.get(candidate) ?? {};
  const gaps = terms && !candidate.picked ? [...terms].map(([name, value]) => [name, leader.terms.get(name) - value]) : [];
  return gaps.filter(([, gap]) => gap >= LEAST_GAP).sort((a, b) => b[1] - a[1]);
}

/** Older traces name the largest single term, which need not be the cue that cost most. */
function reasonOf(candidate) {
  const [name] = lossesOf(candidate)[0] ?? [];
  if (!name || !standings.get(candidate).isOld || !plain(candidate.reason).startsWith("Lost on ")) return plain(candidate.reason);
  return TERM_MEANINGS.has(name) ? `Lost on ${name}: ${TERM_MEANINGS.get(name)}.` : `Lost on ${name}.`;
}

function totalInWords(candidate) {
  if (!standings.has(candidate)) return "";
  const { total, leader } = standings.get(candidate);
  const gap = leader.total - total;
  const behind = inTenths(leader.total) === inTenths(total) ? "just" : decimal(inTenths(leader.total) - inTenths(total));
  return `Total ${decimal(inTenths(total))}${gap > 0 && !candidate.picked ? `, ${behind} behind #${plain(leader.number)}` : ""}.`;
}

/** The fixes that the result has. One whose step has no observation was not carried out. */
const fixes = steps.filter((step) => step.name === "fix" && step.observation).flatMap((step) => list(step.action.arguments?.fixes).filter(isRecord));
/** Once the user has changed what is picked, the agent's confidence is about another answer. */
const isOverruled = fixes.some(({ kind, object }) => ["pick", "add", "drop"].includes(kind) || (kind === "box" && object == null));
const isChosenByUser = ({ candidate }) => fixes.some((fix) => (isNumber(candidate) ? fix.candidate === candidate : data.task !== "track"));
const isMarkedByUser = ({ id }) => fixes.some((fix) => fix.object === id && isNumber(fix.frame));

/** What the user has done against the agent's judgement of a candidate, if anything. */
function overruling(candidate) {
  const object = objectOf(candidate);
  if (object) return isChosenByUser(object) ? "Chosen by the user." : "";
  const wasIn = candidates.get(candidate.number) === candidate && (candidate.picked || fixes.some((fix) => fix.candidate === candidate.number));
  return isOverruled && wasIn ? "Removed by the user." : "";
}

const heat = (gap) => ({ "--heat": percent(Math.min(0.08 + gap / 10, 0.5)) });

/** A step's candidates with their facts, the terms of each one's total, and what those mean. */
function contest(step, thumbnail) {
  const all = candidatesOf(step);
  const names = [...new Set(all.flatMap((candidate) => [...(standings.get(candidate)?.terms.keys() ?? [])]))];
  const row = (candidate) => {
    const [standing, losses] = [standings.get(candidate), new Map(lossesOf(candidate))];
    const cell = (name, ...content) => el("td.cue", { "data-name": name }, content);
    // Two numbers that are printed alike must look alike.
    const isRed = (name) => losses.has(name) && standing.tenths.get(name) < standing.leader.tenths.get(name);
    const term = (name) => cell(name, standing?.terms.has(name) && el("span.heat", { style: isRed(name) ? heat(losses.get(name)) : {} }, decimal(standing.tenths.get(name))));
    const reason = el(candidate.picked ? "span.won" : "span", reasonOf(candidate));
    const words = el("p", el("b", `#${candidate.number} ${plain(candidate.label)}`), " ", reason, " ", overruling(candidate) && el("span.by-user", overruling(candidate)));
    const total = names.length > 0 && cell("total", standing && el(candidate.picked ? "b.won" : "b", decimal(inTenths(standing.total))));
    const entry = el("td", el(".entry", thumbnail(candidate), el("div", words, el("p.hint", plain(candidate.facts)))));
    return el("tr", entry, names.map(term), total);
  };
  const headings = [...names, names.length > 0 && "total"].filter(Boolean).map((name) => el("th.cue", name));
  const meanings = names.filter((name) => TERM_MEANINGS.has(name)).map((name) => [" ", el("b", name[0].toUpperCase() + name.slice(1)), ` is ${TERM_MEANINGS.get(name)}.`]);
  const cues = meanings.length < names.length && " Each other column is one cue of the reading, and says how well the candidate fits it.";
  const legend = el("p.hint.legend", "Each row adds up to its total, and the highest total is the best fit. Red marks where a candidate fell behind that one.", meanings, cues);
  const table = el("table.contest", el("tr", el("th", "Candidate"), headings));
  const limit = all.filter(({ picked }) => picked).length + RIVALS_SHOWN;
  const rest = all.length > limit + 1 ? all.slice(limit) : [];
  table.append(...all.slice(0, all.length - rest.length).map(row));
  const more = rest.length > 0 && button(".small", null, () => (table.append(...rest.map(row)), more.remove()), `Show ${rest.length} more`);
  return [el(".scroll", table), more, names.length > 0 && legend];
}
