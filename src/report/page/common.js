// What both pages use. Nothing here or elsewhere parses HTML: every word reaches the page as a text node.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const list = (value) => (Array.isArray(value) ? value : []);
const isNumber = Number.isFinite;
const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const plain = (value) => (typeof value === "string" ? value : value == null ? "" : JSON.stringify(value));
const percent = (share) => `${100 * clamp(share, 0, 1)}%`;

/** An element from "tag.class.class", perhaps its attributes, and its children, of which empty ones are dropped. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key === "style") Object.entries(value).forEach((rule) => node.style.setProperty(...rule));
    else if (value != null) node.setAttribute(key, value);
  }
  return fill(node, ...children);
}

function fill(node, ...children) {
  const kept = children.flat(Infinity).filter((child) => child || child === 0);
  node.replaceChildren(...kept.map((child) => (child instanceof Node ? child : plain(child))));
  return node;
}

const ICONS = {
  play: "M7 4.5v15l12-7.5z",
  pause: "M8 5v14M16 5v14",
  back: "m14 6-6 6 6 6",
  next: "m10 6 6 6-6 6",
  sound: "M4 9.5v5h3.5L12 18V6L7.5 9.5zM15.5 9a4 4 0 0 1 0 6m2.7-8.7a8 8 0 0 1 0 11.4",
  muted: "M4 9.5v5h3.5L12 18V6L7.5 9.5zm12 0 5 5m0-5-5 5",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  logo: "M3 9V6a3 3 0 0 1 3-3h3m6 0h3a3 3 0 0 1 3 3v3m0 6v3a3 3 0 0 1-3 3h-3m-6 0H6a3 3 0 0 1-3-3v-3m9-5a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
};

function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.classList.add(name);
  path.setAttribute("d", ICONS[name]);
  return fill(svg, path);
}

const button = (name, label, onclick, ...children) =>
  el(`button${name}`, { type: "button", onclick, title: label, "aria-label": label }, children);
const press = (node, isOn) => node.setAttribute("aria-pressed", Boolean(isOn));

const fixed = (value, digits = 2) => (isNumber(value) ? value.toFixed(digits) : "–");
const whole = (value) => (isNumber(value) ? Math.round(value).toLocaleString("en") : "–");
const hundredths = (share) => (share > 0 && share < 0.005 ? "<1%" : `${whole(100 * share)}%`);
const dollars = (value) => (isNumber(value) ? `$${value.toFixed(value && value < 0.1 ? 4 : 2)}` : "–");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const spaced = (name) => plain(name).replaceAll("_", " ");

function clock(seconds, digits = 2) {
  if (!isNumber(seconds)) return "–";
  if (seconds < 60) return `${seconds.toFixed(digits)} s`;
  const tenths = Math.round(10 * seconds);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

function duration(seconds) {
  if (!(seconds >= 59.95)) return clock(seconds, 1);
  const [rounded, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  return rounded < 3600 ? `${Math.floor(rounded / 60)} min ${rounded % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const TONES = new Map(Object.entries({ found: "good", answered: "good", absent: "calm", corrected: "calm", failed: "bad", unreadable: "bad" }));
const pill = (status) => el(`span.pill.${TONES.get(status) ?? "warn"}`, plain(status));
const meter = (share) => el("span.meter", el("i", { style: { width: percent(share) } }));
const figures = (pairs) => el("dl.figures", pairs.map(([name, value]) => el("div", el("dt", name), el("dd", value))));
const notices = (texts, tone = "warn") => texts.filter(Boolean).map((text) => el(`p.notice.${tone}`, plain(text)));

/** A disclosure whose content is made when it is first opened. */
function folded(summary, content) {
  const node = el("details", el("summary", summary));
  node.addEventListener("toggle", () => node.append(el(".unfolded", content())), { once: true });
  return node;
}

/** What a page's terms mean, from pairs of which empty ones are dropped. */
const glossary = (pairs) => el("section.card.glossary", el("h2", "Terms"), el("dl.terms", pairs.filter(Boolean).map(([term, meaning]) => [el("dt", term), el("dd", meaning)])));
const CONFIDENCE = ["Confidence", "The probability that the result is right, be it a choice, an answer or “absent”."];
const CLOSE_CALL = ["Close call", "A result of low confidence, which is worth checking."];
const MEASURES = new Map([
  ["J", "The overlap (IoU) of the predicted and the true mask, averaged over frames."],
  ["F", "How well the outlines of the predicted and the true mask match."],
  ["J&F", "The mean of the masks' overlap (J) and the match of their outlines (F)."],
  ["N-acc", "The share of sentences without a target that were called absent."],
  ["T-acc", "The share of sentences with a target that got a mask."],
  ["Final", "The mean of J&F, N-acc and T-acc."],
  ["mIoU", "The mean overlap (IoU) of the predicted and the true mask."],
  ["S", "How much was masked where nothing should be. Less is better."],
  ["1 − S", "How little was masked where nothing should be."],
  ["IoU", "The overlap of the predicted and the true box."],
  ["HOTA", "How well objects were both detected and kept apart over time."],
  ["AJ", "Average Jaccard: how well points were placed and known to be hidden."],
  ["mAP", "Mean average precision of the spans that were found."],
  ["top1", "The share of questions that were answered rightly."],
]);
const measureTerm = (name) => MEASURES.has(name) && [name, MEASURES.get(name)];

/** Any JSON value: a list of records as a table, a record as terms. */
function shown(value) {
  if (isNumber(value)) return String(Number.isInteger(value) ? value : Number(value.toFixed(3)));
  if (isRecord(value)) {
    return el("dl.terms", Object.entries(value).map(([key, one]) => [el("dt", spaced(key)), el("dd", shown(one))]));
  }
  if (!Array.isArray(value)) return plain(value) || "–";
  if (!value.length) return "–";
  if (!value.every(isRecord)) return el("span", value.map((one, at) => [at ? ", " : "", shown(one)]));
  const keys = [...new Set(value.flatMap(Object.keys))];
  const row = (one) => el("tr", keys.map((key) => el("td", shown(one[key]))));
  return el(".scroll", el("table.grid", el("tr", keys.map((key) => el("th", spaced(key)))), value.map(row)));
}

/** One word for sh, zsh or fish, which also reads a backslash inside quotes. */
const quoted = (word) => (/^[\w/.,:@+-][\w/.,:=@+-]*$/.test(word) ? word : `'${word.replace(/['\\]/g, "'\\$&'")}'`);

const href = (way) => `./${way.map(encodeURIComponent).join("/")}`;

/** The path of the folder that `way` leads to from this page, which holds no path and may have been moved. */
function folderPath(way = []) {
  try {
    const url = new URL(["."].concat(way.map(encodeURIComponent), "").join("/"), location.href);
    return url.protocol === "file:" ? decodeURIComponent(url.pathname).replace(/^\/(?=\w:)|(?!^)\/$/g, "") : "DIR";
  } catch {
    return "DIR";
  }
}

function command(words) {
  const code = el("code", words.map(quoted).join(" "));
  const copy = button(".primary", null, async () => {
    getSelection().selectAllChildren(code);
    const isCopied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
    fill(copy, isCopied ? "Copied" : "Selected");
  }, "Copy");
  return el(".command", code, copy);
}

function masthead(...crumbs) {
  const root = document.documentElement;
  root.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const flip = () => (root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark");
  const parts = crumbs.filter(Boolean).map((crumb) => el("span.crumb", crumb));
  return el("header.masthead", el("b", icon("logo"), "referent"), parts, button(".icon", "Light or dark", flip, icon("theme")));
}

/** Single keys, unless they are typed into a field. Space presses only what the keyboard has moved to, not what was clicked. */
function onKeys(actions) {
  let isTabbing = false;
  addEventListener("pointerdown", () => (isTabbing = false), true);
  // Some browsers press a button when Space is released.
  addEventListener("keyup", (event) => event.key === " " && !isTabbing && Object.hasOwn(actions, " ") && event.preventDefault());
  addEventListener("keydown", (event) => {
    isTabbing ||= event.key === "Tab";
    const isTaken = event.target.closest?.(event.key !== " " ? "input, select" : isTabbing ? "input, select, button, summary" : "input");
    if (isTaken || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

const keyHelp = (pairs) => el("footer", pairs.map(([keys, does]) => el("span", keys.map((key) => el("kbd", key)), does)));
