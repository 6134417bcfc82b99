// A task's page: the question, the answer and the player above, the reasoning below.

const player = data.player && new Player(data.player);
const masksOf = ({ id }) => data.player?.objects[id]?.masks ?? {};
/** Where the task is an item of a run: its id, its scores and the way to the run's page. */
const { item } = data;
const points = list(data.player?.points);
const isVisible = (place) => place[2] === true;

function addLayers() {
  const { truth } = data.player;
  if (Object.keys(truth).length) player.layers.set("truth", { colour: TRUTH_COLOUR, tint: 0.15, isOn: true, maskOn: (frame) => truth[frame] });
  for (const candidate of steps.flatMap(candidatesOf).filter((candidate) => trackOf(candidate) && !objectOf(candidate))) {
    const { frames, masks } = trackOf(candidate);
    // Candidates are tracked on only some frames.
    const maskOn = (frame) => frame >= frames[0] && frame <= frames.at(-1) && masks[nearestIndex(frames, frame)];
    const isOn = candidate.picked && data.status !== "absent" && !objects.length && candidates.get(candidate.number) === candidate;
    const label = `#${candidate.number} ${plain(candidate.label)}`;
    player.layers.set(candidate.track, { colour: colourOfCandidate(candidate), tint: 0.15, label, maskOn, isOn });
  }
  for (const object of objects.toReversed()) {
    const layer = { colour: colourOf(object.id), label: `${object.id} ${plain(object.label)}`, isOn: true };
    player.layers.set(object.id, { ...layer, maskOn: (frame) => masksOf(object)[frame] });
  }
  const paintPoints = (context, unit) => {
    for (const { id, places } of player.showsMasks ? points : []) {
      const trail = places.slice(Math.max(0, player.at - 12), player.at).filter((place) => place && isVisible(place));
      trail.forEach((place) => player.dot(context, place, 1.5 * unit, colourOf(id), false));
      if (places[player.at]) player.dot(context, places[player.at], 6 * unit, colourOf(id), isVisible(places[player.at]));
    }
  };
  if (points.length) player.painters.push(paintPoints);
}

function clearestOf(candidate) {
  const track = trackOf(candidate);
  return track && player?.clearest(track.frames.map((frame, at) => [frame, track.masks[at]]).filter(([, rle]) => rle));
}

/** A candidate's picture, which shows it in the player. */
function thumbnail(candidate) {
  const [best, key] = [clearestOf(candidate), keyOf(candidate)];
  const show = () => {
    if (!player.layers.get(key)?.isOn || !player.showsMasks) player.toggle(key);
    player.reveal(best.at);
  };
  return best && button(".picture", `Show candidate ${candidate.number}`, show, player.still(best.at, { ...best, colour: colourOfCandidate(candidate) }));
}

/** Turns a layer on. Where it is not seen, the player goes to the place `best`. */
function showLayer(key, best) {
  const layer = player.layers.get(key);
  if (!layer) return;
  if (!(layer.isOn && player.showsMasks)) player.toggle(key);
  const here = layer.maskOn(player.frame);
  player.reveal(best && !(here && areaOf(here)) ? best.at : player.at);
}

/** An entry of the side panel, which turns a layer on and off. */
function layerEntry(key, best, { title, remark, byUser, score, actions }) {
  const layer = player?.layers.get(key);
  const toggle = () => (layer.isOn && player.showsMasks ? player.toggle(key) : showLayer(key, best));
  const amount = isNumber(score) && el("span.score", meter(score), `score ${fixed(score)}`);
  const words = el("div", el("p", el("b", title), amount), el("p.hint", byUser && [el("span.by-user", byUser), " "], remark));
  const picture = best ? player.still(best.at, { ...best, colour: layer.colour }) : el(".still");
  const node = layer ? button(".entry", null, toggle, picture, words) : el(".entry", words);
  if (layer) player.watch(() => press(node, layer.isOn && player.showsMasks));
  return el("li.layer", { style: { "--colour": layer?.colour ?? "var(--faint)" } }, node, actions && el(".actions", actions));
}

function spanEntry({ from, to, label, score }) {
  const words = el("div", el("p", el("b", `${clock(from)} – ${clock(to)}`), isNumber(score) && el("span.score", meter(score), `score ${fixed(score)}`)), el("p.hint", label));
  const at = player?.indexAt((from + to) / 2);
  return el("li", player ? button(".entry", null, () => player.playSpan(from, to), player.clip && player.still(at), words) : el(".entry", words));
}

/** The agent's judgement of a candidate, unless the user has overruled it. */
function judgementOf(candidate) {
  const byUser = overruling(candidate);
  if (byUser) return { byUser, remark: objectOf(candidate) || !candidate.picked ? "" : "The agent had picked it." };
  return { remark: `${reasonOf(candidate)} ${totalInWords(candidate)}`.trim() };
}

/** The nearest rivals come first, and the rest are mostly clutter. */
function withRestFolded(entries) {
  const rest = entries.slice(RIVALS_SHOWN);
  return rest.length < 2 ? entries : [...entries.slice(0, RIVALS_SHOWN), el("li", el("details", el("summary", `${rest.length} more`), el("ul", rest)))];
}

function findings(fix, go) {
  const group = (title, entries) => entries.length > 0 && [el("h2", title), el("ul", entries)];
  const spans = (values) => {
    const all = spansOf(values);
    return [...all.slice(0, 24).map(spanEntry), ...(all.length > 24 ? [el("li.hint", `and ${all.length - 24} more, on the timeline`)] : [])];
  };
  const object = (object) => {
    const [frames, source] = [data.player?.objects[object.id]?.frames, candidates.get(object.candidate)];
    const judged = source ? judgementOf(source) : isChosenByUser(object) ? { byUser: "Added by the user." } : { score: object.score };
    const remark = [source && `Candidate #${source.number}.`, judged.remark, isNumber(frames) && `On ${counted(frames, "frame")}.`];
    const byUser = judged.byUser ?? (isMarkedByUser(object) && "Corrected by the user.");
    const about = { ...judged, byUser, title: `${object.id} ${plain(object.label)}`, remark: remark.filter(Boolean).join(" ") };
    return layerEntry(object.id, player?.clearest(Object.entries(masksOf(object))), { ...about, actions: fix?.ofObject(object) });
  };
  const rival = (candidate) => {
    const about = { title: `#${candidate.number} ${plain(candidate.label)}`, ...judgementOf(candidate) };
    return layerEntry(keyOf(candidate), clearestOf(candidate), { ...about, actions: fix?.ofCandidate(candidate) });
  };
  const point = ({ id, places }) => {
    const share = places.filter((place) => place && isVisible(place)).length / places.length;
    return el("li.entry", el("i.dot", { style: { background: colourOf(id) } }), el("div", el("b", `Point ${plain(id)}`), el("p.hint", `Visible ${whole(100 * share)}% of the time.`)));
  };
  const options = list((result.query ?? eventsOf("start")[0]?.query)?.options);
  const option = (text, at) => el(at === result.option ? "li.option.chosen" : "li.option", el("span.number", at + 1), plain(text));
  const truth = [
    player?.layers.has("truth") && layerEntry("truth", player.clearest(Object.entries(data.player.truth)), { title: "True mask", remark: "From the dataset." }),
    data.expected?.answer && el("li.option", plain(data.expected.answer)),
  ];
  const gist = (step) => {
    const told = plain(step.observation?.text).trim().split("\n")[0];
    const words = el("div", el("p", plain(step.thought?.text) || spaced(step.name)), told && el("p.hint", told));
    return el("li", button(".entry.gist", null, () => go(step), el("span.number", plain(step.number)), words));
  };
  const all = [
    group("Options", options.map(option)),
    group("Objects", objects.map(object)),
    group("Points", points.map(point)),
    group("Segments", spans(result.segments)),
    group("Evidence", spans(result.evidence)),
    group("Truth", truth.filter(Boolean)),
    group(objects.length ? "Other candidates" : "Candidates", withRestFolded([...candidates.values()].filter((one) => !objectOf(one)).map(rival))),
    group("Reasoning", steps.filter((step) => step.action).map(gist)),
  ].filter(Boolean);
  return all.length > 0 && el("aside.card", el(".findings", all));
}

function closeCall() {
  if (result.close_call !== true || isOverruled) return null;
  if (result.guess === true) return el("p.notice.warn.close-call", el("b", "A guess."), " Nothing in the video decided among the options.");
  const other = candidates.get(result.runner_up);
  const name = isNumber(result.runner_up) && `#${result.runner_up} ${plain(other?.label)}`.trim();
  const show = other && clearestOf(other) && button(".small", null, () => showLayer(keyOf(other), clearestOf(other)), `Show #${other.number}`);
  return el("p.notice.warn.close-call", el("b", "Close call."), name ? ` The runner-up, ${name}, may be the one that is meant. ` : " Check this result. ", show);
}

function headline() {
  const end = eventsOf("end").at(-1);
  const usage = result.usage ?? end?.usage;
  const said = { absent: isOverruled ? "No object is left." : "Nothing in the video fits.", unfinished: "The task was killed, or is still at work." };
  const answer = data.answer ?? (Object.hasOwn(said, data.status) && said[data.status]);
  const reading = result.selector || plan?.selector;
  const totals = [
    ["time", duration(result.seconds?.total ?? data.events.at(-1)?.at_s)],
    steps.length > 0 && ["steps", steps.filter((step) => step.name !== "plan").length],
    usage?.calls > 0 && ["tokens", whole(tokensOf(usage))],
    usage?.calls > 0 && usage.cost_usd !== 0 && ["cost", dollars(usage.cost_usd)],
    isNumber(result.confidence) && !isOverruled && ["confidence", hundredths(result.confidence)],
    isNumber(item?.score) && [item.measure, fixed(item.score)],
    isNumber(item?.uncorrected_score) && ["before corrections", fixed(item.uncorrected_score)],
  ];
  const unchecked = list(result.unchecked).length > 0 && `Not checked: ${result.unchecked.map(plain).join("; ")}`;
  const stopped = result.stopped ?? end?.stopped;
  const verdict = el("p.verdict", pill(data.status), fixes.length > 0 && el("span.pill.calm", "corrected by the user"), el("strong", answer), reading && el("span.hint", "read as ", el("code", plain(reading))));
  return [
    el("section.headline", el("div", el(data.question.length > 140 ? "h1.long" : "h1", { dir: "auto" }, data.question || "A task"), verdict), figures(totals.filter(Boolean))),
    notices([!data.result && end?.error], "bad"),
    closeCall(),
    notices([stopped && `Stopped: ${plain(stopped)}`, unchecked, ...list(result.warnings), ...data.notices]),
    !data.player?.clip && el("section.card.remedy", el("p.hint", "If the video has moved, put its new path in place of FILE:"), command(["referent", "view", ownFolder(), "--video", "FILE"])),
  ];
}

function terms(side) {
  const hasScores = side && side.querySelector(".score");
  return glossary([
    isNumber(result.confidence) && !isOverruled && CONFIDENCE,
    closeCall() && CLOSE_CALL,
    isNumber(item?.score) && measureTerm(item.measure),
    (result.selector || plan?.selector) && ["Read as", "The planner's reading of the words: how many of which kind of thing, then each cue after a |."],
    candidates.size > 0 && ["Candidate", "A tracked object that may be the one meant, numbered with #. Those that are picked become the result's objects."],
    standings.size > 0 && ["Total", "How well a candidate fits the words. Only differences count: one that is 1.0 ahead has nearly three times the odds."],
    hasScores && ["Score", "How strong a match or a mask is, from 0 to 1. It is no probability."],
    ["Step", "One call of a tool. Where no model gave the reason for it, the built-in policy did."],
    result.usage?.calls > 0 && ["Tokens", "The pieces of text and pictures that language models read and wrote."],
  ]);
}

function taskPage() {
  document.title = `${data.question.slice(0, 80)} · referent`;
  if (player) addLayers();
  const isFixable = player && data.result && (objects.length > 0 || data.task === "segment");
  const fix = isFixable ? new Fix(player) : null;
  if (player && !fix) player.canvas.onclick = () => player.play();
  const { frames, count, clip } = data.player ?? {};
  const abridged = player && [frames.length < count && `${whole(frames.length)} of ${whole(count)} frames`, clip && !clip.has_sound && result.video?.has_audio && "no sound"];
  const screen = player && el("section.card.screen", el(".theatre", player.stage), player.controls(fix?.opener), fix?.panel, timeline(player));
  screen?.querySelector(".readout").after(el("span.hint", abridged.filter(Boolean).join(", ")));
  const { route, list: cards, go, move } = reasoning(thumbnail);
  const side = findings(fix, go);
  fix?.refresh();
  const start = eventsOf("start")[0];
  const record = [start && folded("Settings", () => shown({ ...start.settings, hashes: start.hashes })), data.result && folded("Result", () => shown(result))];
  const keys = [[["Space"], "play"], [["←", "→"], "frame"], [["M"], "masks"], [["1–9"], "object"], [["J", "K"], "step"], fix && [["C"], "correct"]];
  const main = el("main", headline(), el(screen && side ? ".hero.pair" : ".hero", screen, side), route, cards, terms(side), el("section.record", record), keyHelp(keys.filter(Boolean)));
  const run = item && (item.way ? el("a", { href: href(item.way) }, item.run) : item.run);
  document.body.append(masthead(run, item?.id, data.task, !item && data.name), main, fix?.dock ?? "");

  const stride = (sign) => (event) => player.step(sign * (event.shiftKey ? 10 : 1));
  const digits = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((id) => [id, () => player.toggle(id)]);
  const playing = { " ": () => player.play(), ArrowLeft: stride(-1), ArrowRight: stride(1), m: () => player.toggle(), ...Object.fromEntries(digits) };
  onKeys({ j: () => move(1), k: () => move(-1), ...(player && playing), ...(fix && { c: () => fix.open() }) });

  // The page opens on its answer.
  const [first] = [...spansOf(result.evidence), ...spansOf(result.segments)];
  const best = objects.length > 0 && player?.clearest(Object.entries(masksOf(objects[0])));
  player?.show(best ? best.at : first ? player.indexAt(first.from) : 0);
}

taskPage();
