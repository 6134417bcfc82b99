// A run's table. Only the rows that have been scrolled to exist, so that thousands stay quick.

const { runs, rows } = data;
const isPair = runs.length > 1;
const ROWS_AT_ONCE = 30;
const RUN_COLOURS = [colourOf(1), "#ffb020"];
const runName = (at) => (isPair ? `${"AB"[at]} ` : "");
const mean = (values) => sum(values) / values.length;
const scoresOf = (some, at) => some.map((row) => row.attempts[at]?.score).filter(isNumber);
const hasScores = runs.some((_, at) => scoresOf(rows, at).length > 0);
/** In a comparison, sorting and filtering go by the second run. */
const latest = (row) => row.attempts.findLast(Boolean);
const changeOf = (row) => (row.attempts[1]?.score ?? NaN) - (row.attempts[0]?.score ?? NaN);
const isDone = ({ status }) => ["found", "absent", "answered"].includes(status);
const hasFailed = (row) => row.attempts.some((attempt) => attempt && !isDone(attempt));
const hasOverlaps = rows.some((row) => isNumber(row.overlap));
/** Two runs with scores fill the width, and their scores say more. */
const hasConfidences = !(isPair && hasScores) && rows.some((row) => isNumber(latest(row).confidence) || latest(row).close_call);
/** The order in which the rows come. Failures lead in each. */
const FIRST_ORDER = hasScores ? ", worst first" : hasOverlaps ? ", least alike first" : hasConfidences ? ", least confident first" : "";
const labelsOf = (attempt) => [attempt?.status, hasConfidences && attempt?.close_call && "close call", attempt?.is_corrected && "corrected"].filter(Boolean);
const signed = (value) => (isNumber(value) ? `${value < 0 ? "−" : "+"}${fixed(Math.abs(value))}` : "–");
const eachRun = (cell) => (row) => row.attempts.map((attempt, at) => el("p", isPair && el("span.hint", runName(at)), attempt ? cell(attempt) : "–"));

function still({ picture, frame }, rle, colour) {
  const [canvas, image] = [el("canvas.still", { title: `frame ${frame}`, role: "img", "aria-label": `Frame ${frame}` }), new Image()];
  image.onload = () => {
    const context = Object.assign(canvas, { width: image.width, height: image.height }).getContext("2d");
    context.drawImage(image, 0, 0);
    if (rle) paintMask(context, rle, { colour, tint: 0.45, line: 2.5 });
    canvas.dataset.frame = frame;
  };
  image.src = data.pictures[picture];
  return canvas;
}

function strip(row, segments, colour) {
  const all = [row.expected, ...row.attempts].flatMap((one) => list(one?.segments));
  const end = Math.max(...all.map((segment) => segment.end_s));
  const mark = ({ start_s, end_s, label }) =>
    el("i", { title: `${plain(label)} · ${clock(start_s)} to ${clock(end_s)}`, style: { left: percent(start_s / end), width: percent((end_s - start_s) / end), background: colour } });
  return all.length > 0 && el(".strip", list(segments).map(mark));
}

/** The truth (`at` is null) or one run's prediction: pictures if there are masks, else words or times. */
function side(row, at, count) {
  const [own, colour] = at === null ? [row.expected, TRUTH_COLOUR] : [row.attempts[at], RUN_COLOURS[at]];
  const isWords = row.attempts.some((attempt) => attempt?.status === "answered") && !row.stills.some((one) => one.truth);
  const times = strip(row, own?.segments, colour);
  const stills = isWords || times ? [] : row.stills.slice(0, count).filter((one) => at !== null || one.truth);
  const pictures = stills.map((one) => still(one, at === null ? one.truth : one.masks[at], colour));
  const isAbsent = at === null ? own?.answer === "absent" : own?.status === "absent";
  return [times, pictures, pictures.length > 0 && isAbsent && el("span.badge", "absent"), !pictures.length && el("p.words", plain(own?.answer) || (isAbsent ? "absent" : times ? "" : "–"))];
}

function mark(score, title) {
  const tone = !isNumber(score) ? "" : score < 0.3 ? ".bad" : score < 0.6 ? ".warn" : ".good";
  return el(`.mark${tone}`, { title }, el("b", fixed(score)), isNumber(score) && meter(score));
}

function scoreCell(at) {
  return (row) => {
    const { score, values, uncorrected_score } = row.attempts[at] ?? {};
    const title = Object.entries(values ?? {}).map(([name, value]) => `${name} ${fixed(value, 3)}`).join(", ");
    return [mark(score, title), isNumber(uncorrected_score) && el("p.hint", `was ${fixed(uncorrected_score)}`)];
  };
}

function itemCell(row) {
  const { notes } = row.attempts.find((attempt) => attempt && !isDone(attempt)) ?? latest(row);
  const links = row.attempts.map((attempt, run) => attempt?.page && el("a", { href: href(attempt.page) }, runName(run) + (isDone(attempt) ? "report" : "trace")));
  return [el("p.sentence", { dir: "auto" }, row.text), el("p.hint", row.id, links), notes.slice(0, 1).map((note) => el("p.note", note))];
}

function details(row) {
  const attempt = (one, at) => {
    const facts = { reading: one.selector, path: one.tools.map(spaced).join(" → "), answer: one.answer, ...one.values, notes: one.notes.join(" ") };
    const known = Object.fromEntries(Object.entries(facts).filter(([, value]) => value || value === 0));
    const more = one.folder ? command(["referent", "view", folderPath(one.folder)]) : el("p.hint", "It left no trace. Repeat the run's command to try it again.");
    return [el("h3", isPair ? runName(at) + runs[at].name : "Prediction"), el(".stills", side(row, at)), shown(known), more];
  };
  return [row.expected && [el("h3", "Truth"), el(".stills", side(row, null))], row.attempts.map((one, at) => one && attempt(one, at))];
}

const isPriced = rows.some((row) => row.attempts.some((attempt) => attempt?.cost > 0));
const COSTS = [["seconds", "Time", duration], ["tokens", "Tokens", whole], ["cost", "Cost", dollars]].slice(0, isPriced ? 3 : 2);
const columns = [
  isPair && hasScores && { name: "Change", key: changeOf, isMerit: true, cell: (row) => el(changeOf(row) < -0.005 ? "b.mark.bad" : changeOf(row) > 0.005 ? "b.mark.good" : "b.hint", signed(changeOf(row))) },
  hasOverlaps && { name: "Overlap", key: (row) => row.overlap, isMerit: true, cell: (row) => mark(row.overlap, "Mean IoU of the two runs' masks") },
  hasScores && runs.map((_, at) => ({ name: `${runName(at)}Score`, isMerit: true, key: (row) => row.attempts[at]?.score, cell: scoreCell(at) })),
  { name: "Item", key: (row) => row.text, cell: itemCell, style: "item" },
  rows.some((row) => row.expected) && { name: "Truth", cell: (row) => side(row, null, 1), style: "side" },
  runs.map((_, at) => ({ name: `${runName(at)}Prediction`, cell: (row) => side(row, at, 1), style: "side" })),
  { name: "Kind", key: (row) => row.kind, cell: (row) => row.kind || "–" },
  { name: "Status", isMerit: true, key: (row) => latest(row).status, cell: eachRun((attempt) => labelsOf(attempt).map(pill)), style: "status" },
  hasConfidences && { name: "Confidence", isMerit: true, key: (row) => latest(row).confidence, cell: eachRun(({ confidence }) => (isNumber(confidence) ? hundredths(confidence) : "–")), style: "amount" },
  COSTS.map(([key, name, format]) => ({ name, key: (row) => latest(row)[key], cell: eachRun((attempt) => [format(attempt[key]), attempt.is_cached && key === "seconds" && el("small", " cached")]), style: "amount", sign: -1 })),
].flat().filter(Boolean);

function tableRow(row) {
  let more = null;
  const toggle = () => {
    more?.remove();
    more = more ? null : el("tr.more", el("td", { colspan: columns.length + 1 }, details(row)));
    opener.setAttribute("aria-expanded", Boolean(more));
    if (more) node.after(more);
  };
  const opener = el("button.icon", { type: "button", "aria-label": "Details", "aria-expanded": false }, icon("next"));
  const cells = columns.map(({ name, cell, style }) => el(style ? `td.${style}` : "td", { "data-name": name }, cell(row)));
  const onclick = (event) => event.target.closest("a") || (event.target.closest("button") || getSelection().isCollapsed) && toggle();
  const node = el("tr.row", { onclick }, cells, el("td.opener", opener));
  return node;
}

function summary() {
  const totals = (run, at) => {
    const attempts = rows.map((row) => row.attempts[at]).filter(Boolean);
    const scores = Object.entries(run.totals ?? {}).filter(([name], at) => !["items", "missing"].includes(name) && (at < 6 || name.startsWith("uncorrected")));
    const labelled = (label) => attempts.filter((attempt) => labelsOf(attempt).includes(label)).length;
    const counts = [["close calls", labelled("close call")], ["corrected", labelled("corrected")]].filter(([, count]) => count > 0);
    const failed = attempts.filter((attempt) => !isDone(attempt)).length;
    const total = (key) => sum(attempts.map((attempt) => attempt[key] ?? 0));
    const pairs = [...scores.map(([name, value]) => [name, fixed(value, 3)]), ["items", whole(attempts.length)], ["not done", whole(failed)], ...counts, [attempts.some(({ is_cached }) => is_cached) ? "time, with cache" : "time", duration(total("seconds"))]];
    if (isPriced) pairs.push(["cost", dollars(total("cost"))]);
    return el("section.headline", el("h1", isPair && el("span.letter", { style: { background: RUN_COLOURS[at] } }, "AB"[at]), run.name), figures(pairs));
  };
  const [a, b] = runs.map(({ header }) => ({ ...header.settings, ...header.hashes }));
  const changed = isPair ? Object.keys({ ...a, ...b }).filter((key) => plain(a[key]) !== plain(b[key])) : [];
  const brief = (value) => plain(value).slice(0, 24) || "none";
  const differences = changed.map((key) => el("span.argument", el("span", key), `${brief(a[key])} → ${brief(b[key])}`));
  const overlaps = rows.map((row) => row.overlap).filter(isNumber);
  const agreement = hasOverlaps && el("p.agreement", "Without truth, items are compared by the overlap (IoU) of their masks. Its mean is ", el("b", fixed(mean(overlaps))), ".");
  return [runs.map(totals), agreement, isPair && el("p.arguments", differences.length ? differences : "The settings are the same."), notices(data.notices)];
}

function terms() {
  const attempts = rows.flatMap((row) => row.attempts).filter(Boolean);
  const judgedBy = [...new Set(attempts.map(({ measure }) => measure).filter(Boolean))];
  const totals = Object.keys(runs[0].totals ?? {}).map((name) => name.split("/").at(-1));
  return glossary([
    hasScores && ["Score", `The item's ${judgedBy.join(" or ")}, from 0 to 1.`],
    ...[...new Set([...totals, ...judgedBy])].map(measureTerm),
    isPair && hasScores && ["Change", "B's score less A's."],
    hasOverlaps && ["Overlap", "The mean IoU of the two runs' masks."],
    hasConfidences && CONFIDENCE,
    hasConfidences && CLOSE_CALL,
    attempts.some(({ is_corrected }) => is_corrected) && ["Corrected", "The user changed the result with referent fix. Scores include that, unless they say “uncorrected” or “was”."],
    attempts.some(({ is_cached }) => is_cached) && ["Cached", "The item reused work that an earlier command left in the cache."],
    ["Kind", "The dataset's kind of item, or else the kinds of cue in the sentence."],
    ["Not done", "Items that failed, or ended without an answer."],
    ["Tokens", "The pieces of text and pictures that language models read and wrote."],
  ]);
}

function charts(kinds, chooseKind) {
  const bars = (heights, title) => heights.map((height, at) => el("i", { title: title(at), style: { height: percent(height), background: RUN_COLOURS[at] } }));
  const counts = Array.from({ length: 10 }, (_, bin) => runs.map((_, at) => scoresOf(rows, at).filter((score) => clamp(Math.floor(10 * score), 0, 9) === bin).length));
  const most = Math.max(...counts.flat());
  const bins = counts.map((own) => el(".bin", bars(own.map((count) => count / most), (at) => runName(at) + counted(own[at], "item"))));
  const ofKind = (kind) => {
    const own = rows.filter((row) => row.kind === kind);
    const means = runs.map((_, at) => mean(scoresOf(own, at)));
    const meters = means.map((value, at) => el("span.score", { style: { "--colour": RUN_COLOURS[at] } }, meter(value || 0), fixed(value)));
    return button(".kind", null, () => chooseKind(kind), el("span", kind, el("span.hint", ` ${own.length}`)), el("div", meters));
  };
  const histogram = el("section.card", el("h2", "Items by score"), el(".histogram", bins), el(".ticks", [0, 0.5, 1].map((tick) => el("span", tick))));
  return hasScores && el(".charts", histogram, kinds.length > 0 && el("section.card", el("h2", "Mean score by kind"), el(".kinds", kinds.slice(0, 12).map(ofKind))));
}

function runPage() {
  document.title = `${runs.map(({ name }) => name).join(" and ")} · referent`;
  const distinct = (values) => [...new Set(values)].filter(Boolean).sort();
  const choice = (label, values) => el("select", { "aria-label": label }, el("option", { value: "" }, `Any ${label.toLowerCase()}`), values.map((value) => el("option", { value }, value)));
  const number = (label, step) => el("input", { type: "number", min: 0, step, "aria-label": label, placeholder: label });
  const kinds = distinct(rows.map((row) => row.kind));
  const search = el("input", { type: "search", "aria-label": "Search", placeholder: "Search words, ids and errors" });
  const [kind, status] = [choice("Kind", kinds), choice("Status", distinct(rows.flatMap((row) => row.attempts.flatMap(labelsOf))))];
  const [most, leasts] = [number("Score ≤", 0.1), COSTS.map(([, name]) => number(`${name} ≥`, "any"))];
  const words = new Map(rows.map((row) => [row, [row.id, row.text, ...row.attempts.flatMap((attempt) => attempt?.notes ?? [])].join(" ").toLowerCase()]));
  const passes = (row) =>
    search.value.toLowerCase().split(/\s+/).every((word) => words.get(row).includes(word)) &&
    (!kind.value || row.kind === kind.value) &&
    (!status.value || row.attempts.some((attempt) => labelsOf(attempt).includes(status.value))) &&
    (!most.value || (latest(row).score ?? NaN) <= most.valueAsNumber) &&
    COSTS.every(([key], at) => !leasts[at].value || (latest(row)[key] ?? NaN) >= leasts[at].valueAsNumber);

  // The browser would refill the fields after Back without telling the table, so the page keeps them itself.
  const [fields, kept] = [[search, kind, status, most, ...leasts], history.state];
  fields.forEach((field, at) => {
    field.setAttribute("autocomplete", "off");
    field.value = kept?.values[at] ?? "";
  });
  const [body, tally] = [el("tbody"), el("span.tally", { role: "status" })];
  let [chosen, drawn, order] = [[], 0, { column: columns.find(({ name }) => name === kept?.column), sign: kept?.sign ?? 1 }];
  const extend = () => {
    body.append(...chosen.slice(drawn, (drawn += ROWS_AT_ONCE)).map(tableRow));
    more.hidden = drawn >= chosen.length;
  };
  const more = button("", null, extend, "Show more");
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (first, second) => {
    // A failure is worse than any value.
    if (order.column.isMerit && hasFailed(first) !== hasFailed(second)) return order.sign * (hasFailed(second) - hasFailed(first));
    const [a, b] = [first, second].map(order.column.key);
    if (typeof a === "string") return order.sign * collator.compare(a, b);
    // What has no value comes last either way.
    return isNumber(a) && isNumber(b) ? order.sign * (a - b) : isNumber(b) - isNumber(a);
  };
  const refresh = () => {
    [chosen, drawn] = [rows.filter(passes), 0];
    if (order.column) chosen.sort(compare);
    const sorting = order.sign > 0 ? "ascending" : "descending";
    headings.forEach((heading, at) => heading.setAttribute("aria-sort", columns[at] === order.column ? sorting : "none"));
    fill(tally, `${whole(chosen.length)} of ${counted(rows.length, "item")}${order.column ? "" : FIRST_ORDER}`);
    fill(body);
    extend();
    history.replaceState({ values: fields.map((field) => field.value), column: order.column?.name, sign: order.sign }, "");
  };
  const sortBy = (column) => {
    order = { column, sign: order.column === column ? -order.sign : (column.sign ?? 1) };
    refresh();
  };
  const headings = columns.map((column) => el(column.style ? `th.${column.style}` : "th", column.key ? button("", null, () => sortBy(column), column.name) : column.name));

  const chooseKind = (value) => ((kind.value = kind.value === value ? "" : value), refresh());
  const filters = el(".filters", { oninput: refresh }, search, kinds.length > 0 && kind, status, hasScores && most, leasts, tally);
  const table = el("section.card.items", filters, el(".scroll", el("table", el("thead", el("tr", headings, el("th"))), body)), more);
  // Rows are made as they are scrolled to, so the browser cannot find the place again by itself.
  history.scrollRestoration = "manual";
  const keepPlace = () => {
    const all = [...body.querySelectorAll(".row")];
    const index = scrollY > 0 ? all.findIndex((node) => node.getBoundingClientRect().bottom > 0) : -1;
    history.replaceState({ ...history.state, place: index < 0 ? null : { index, top: all[index].getBoundingClientRect().top } }, "");
  };
  table.addEventListener("click", keepPlace);
  addEventListener("scrollend", keepPlace);
  const settings = runs.map((run, at) => folded(`${runName(at)}Settings and totals`, () => shown({ ...run.header, totals: run.totals })));
  const main = el("main", summary(), charts(kinds, chooseKind), el("section.record", folded("What the terms mean", terms), settings), table, keyHelp([[["/"], "search"], [["J", "K"], "item"], [["Enter"], "details"]]));
  document.body.append(masthead(isPair ? "comparison" : "run", runs[0].header.dataset, list(runs[0].header.splits).join(", ")), main);
  refresh();
  if (kept?.place && kept.place.index < chosen.length) {
    while (drawn < Math.min(kept.place.index + ROWS_AT_ONCE, chosen.length)) extend();
    scrollBy({ top: body.children[kept.place.index].getBoundingClientRect().top - kept.place.top, behavior: "instant" });
  }
  new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && extend(), { rootMargin: "400px" }).observe(more);
  const move = (by) => () => {
    const openers = [...body.querySelectorAll(".opener button")];
    openers[clamp(openers.indexOf(document.activeElement) + by, 0, openers.length - 1)]?.focus();
  };
  onKeys({ "/": () => search.focus(), j: move(1), k: move(-1) });
}

runPage();
