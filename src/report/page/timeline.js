// Lanes of whatever has a time: objects, searches, sounds, evidence. Pointing anywhere seeks the player.

const MOST_LANES_OF_A_LIST = 6;

/** One lane for each of the commonest labels, if labels name kinds; else one for all. */
function lanesOfSpans(name, spans, colour, byLabel) {
  if (!byLabel) return spans.length ? [{ name, spans, colour }] : [];
  const labels = [...new Set(spans.map(({ label }) => label))];
  const lanes = labels.map((label) => ({ name: label || name, colour, spans: spans.filter((span) => span.label === label) }));
  const length = (lane) => sum(lane.spans.map(({ from, to }) => to - from));
  const rest = lanes.sort((a, b) => length(b) - length(a)).splice(MOST_LANES_OF_A_LIST);
  lanes.forEach((lane) => (lane.spans = lane.spans.map((span) => ({ ...span, isNamed: true }))));
  return lanes.concat(lanesOfSpans("others", rest.flatMap((lane) => lane.spans), colour));
}

function lanesOfStep({ name, found }, player) {
  const scored = (spans, isMatch) => [{ name: spaced(name), spans: spans.map((span) => ({ ...span, isDim: !isMatch(span) })), isChart: true }];
  if (list(found.scores).length && found.scores.length === list(found.frames).length) {
    const [times, match] = [found.frames.map((frame) => player.timeOf(frame)), spanOf(found.found)];
    const gap = (times.at(-1) - times[0]) / (times.length - 1) || player.times[1] - player.times[0];
    const bars = times.map((from, at) => ({ from, to: times[at + 1] ?? from + gap, score: found.scores[at] }));
    return scored(bars, ({ from }) => !("found" in found) || (match && from >= match.from - gap / 2 && from < match.to));
  }
  if (spansOf(found.windows).some(({ score }) => isNumber(score))) {
    return scored(spansOf(found.windows), ({ from }) => !found.matches || spansOf(found.matches).some((match) => match.from === from));
  }
  const colour = name === "audio" ? "var(--sound)" : "var(--accent)";
  const lanesOfList = ([key, values]) => {
    const named = list(values).flatMap((one) => spansOf(one?.spans).map((span) => ({ ...span, label: plain(one.name) })));
    return lanesOfSpans(spaced(key), [...named, ...spansOf(values)], colour, named.length > 0 || spansOf(values).some(({ isKind }) => isKind));
  };
  const looks = list(found.frames).filter(isNumber).map((frame) => ({ from: player.timeOf(frame), to: player.timeOf(frame + 1), label: "" }));
  return [...lanesOfSpans(spaced(name), looks, colour), ...Object.entries(found).flatMap(lanesOfList)];
}

function lanes(player) {
  const seen = ({ id, label }) => {
    const spans = list(data.player.objects[id]?.spans).map(([from, to]) => ({ from, to }));
    return { name: `${id} ${plain(label)}`, colour: colourOf(id), spans };
  };
  const truth = spansOf(data.expected?.segments).map((span) => ({ ...span, label: `true: ${span.label}` }));
  const all = [
    objects.slice(0, 2 * MOST_LANES_OF_A_LIST).map(seen),
    lanesOfSpans("segments", spansOf(result.segments), colourOf(1), true),
    lanesOfSpans("truth", truth, TRUTH_COLOUR, true),
    lanesOfSpans("evidence", spansOf(result.evidence), "var(--good)"),
    // The steps of `locate` would only repeat its segments.
    list(result.segments).length && data.task === "locate" ? [] : steps.flatMap((step) => lanesOfStep(step, player)),
  ];
  // A tool that is called again often tells the same.
  return [...new Map(all.flat().map((lane) => [JSON.stringify([lane.name, lane.spans.map(({ from, to }) => [from, to]), lane.isChart && lane.spans]), lane])).values()];
}

function timeline(player) {
  const [start, end] = [player.times[0], player.times.at(-1)];
  const share = (seconds) => clamp((seconds - start) / (end - start), 0, 1);
  const lane = ({ name, spans, colour, isChart }) => {
    const scores = spans.map(({ score }) => score).filter(isNumber);
    const [low, high] = [Math.min(...scores), Math.max(...scores)];
    const mark = ({ from, to, label, score, isDim, isNamed }) => {
      const height = isChart && high > low ? 0.12 + (0.88 * (score - low)) / (high - low) : 1;
      const style = { left: percent(share(from)), width: percent(share(to) - share(from)), height: percent(height) };
      const title = [label, `${clock(from)} to ${clock(to)}`, isNumber(score) && `score ${fixed(score)}`].filter(Boolean).join(" · ");
      return el(isDim ? "i.dim" : "i", { style, title }, !isChart && !isNamed && label);
    };
    const track = el(isChart ? ".track.chart" : ".track", { style: { "--colour": colour ?? "var(--accent)" } }, spans.map(mark));
    return el(".lane", el("span", { title: name }, name), track);
  };

  const count = Math.min(player.frames.length, 12);
  const still = (_, at) => player.still(player.indexAt(start + ((at + 0.5) / count) * (end - start)), { height: 72 });
  const film = el(".track.film", player.clip && Array.from({ length: count }, still));
  const ticks = el(".ticks", [0, 1, 2, 3, 4].map((at) => el("span", clock(start + (at / 4) * (end - start), end - start < 10 ? 2 : 1))));
  const head = el(".playhead");
  const attributes = { role: "slider", tabindex: 0, "aria-label": "Frame", "aria-valuemin": player.frames[0], "aria-valuemax": player.frames.at(-1) };
  const node = el(".timeline", attributes, el(".lane", el("span", "video"), film), lanes(player).map(lane), el(".lane", el("span"), ticks), el(".rail", head));

  const seek = (event) => {
    const { left, width } = film.getBoundingClientRect();
    player.show(player.indexAt(start + clamp((event.clientX - left) / width, 0, 1) * (end - start)));
  };
  // A finger may mean to scroll, so it seeks only when it is lifted or has gone sideways.
  let touchedAt = null;
  node.onpointerdown = (event) => {
    if (event.button !== 0) return;
    node.setPointerCapture(event.pointerId);
    touchedAt = event.pointerType === "touch" ? event.clientX : null;
    if (touchedAt === null) seek(event);
  };
  node.onpointermove = (event) => {
    if (Math.abs(event.clientX - touchedAt) > 20) touchedAt = null;
    if (touchedAt === null && node.hasPointerCapture(event.pointerId)) seek(event);
  };
  node.onpointerup = (event) => touchedAt !== null && seek(event);
  player.watch(() => {
    head.style.left = percent(share(player.times[player.at]));
    node.setAttribute("aria-valuenow", player.frame);
  });
  return node;
}
