// The plan beside the path taken, and each step with all that the model saw and said.

const took = ({ seconds, tokens, cost, calls }) =>
  [duration(seconds), calls.length > 0 && (isNumber(tokens) ? counted(tokens, "token") : "tokens unknown"), cost > 0 && dollars(cost)].filter(Boolean).join(" · ");

function picture({ image, text }) {
  if (!Object.hasOwn(data.pictures, plain(image))) return el("span.hint", `Picture not in this page: blobs/${plain(image)}`);
  const img = (attributes) => el("img", { src: data.pictures[image], alt: plain(text) || "A picture that the model saw", ...attributes });
  const enlarge = () => {
    const dialog = el("dialog", { onclick: () => dialog.close(), onclose: () => dialog.remove() }, img(), text && el("p", plain(text)));
    document.body.append(dialog);
    dialog.showModal();
  };
  return button(".picture", "Enlarge the picture", enlarge, img());
}

function modelCall({ purpose, model, request, reply, usage }) {
  const parts = list(request).filter(isRecord);
  const message = (part) => el(".message", el("span.role", plain(part.role)), el("div", part.text && el("pre", plain(part.text)), part.image && picture(part)));
  const raw = () => el(".message", el("span.role", "reply"), el("pre", JSON.stringify(reply, null, 2)));
  const cost = took({ seconds: usage?.seconds, tokens: tokensOf(usage), cost: usage?.cost_usd, calls: [0] });
  const summary = [el("b", spaced(purpose)), el("span.model", { title: plain(model) }, plain(model).replace(/@[0-9a-f]{40}$/, "")), el("span.took", cost)];
  const pictures = parts.filter((part) => part.image);
  const odds = isNumber(reply?.yes_log_odds) && el("span.hint", `  p(yes) = ${fixed(1 / (1 + Math.exp(-reply.yes_log_odds)))}`);
  const asked = pictures.length > 0 && plain(parts.findLast((part) => !part.image)?.text);
  const said = el(".said", asked && el("p.asked", asked), el("pre.reply", plain(reply?.text ?? reply) || "(empty)", odds, reply?.truncated && el("span.hint", " (cut short)")));
  const exchange = el(pictures.length > 2 ? ".exchange.many" : ".exchange", pictures.length > 0 && el(".pictures", pictures.map(picture)), said);
  return el(".call", folded(summary, () => [parts.map(message), raw()]), exchange);
}

function stepCard(step, thumbnail) {
  const { plan, thought, action, observation, events, calls } = step;
  const part = (label, ...content) => el(".part", el("span.role", label), el("div", content));
  const given = isRecord(action?.arguments) ? Object.entries(action.arguments) : [["arguments", action?.arguments]];
  const chips = given.filter(([, value]) => value != null).map(([key, value]) => el("span.argument", el("span", key), isNumber(value) ? shown(value) : plain(value)));
  const hasContest = candidatesOf(step).length > 0;
  const told = observation?.text && el(observation.mistake ? "pre.mistake" : "pre", plain(observation.text).trim());
  const details = [
    hasContest && told && folded("Text that the planner read", () => told),
    observation?.data != null && folded("Data", () => shown(observation.data)),
  ];
  const others = events.filter(({ type }) => !["plan", "thought", "action", "observation", "model_call"].includes(type));
  const longest = Math.max(...steps.map(({ seconds }) => seconds).filter(isNumber));
  const heading = el("header", el("span.number", plain(step.number)), el("h3", spaced(step.name)), el(".arguments", chips), el("span.took", took(step), meter(step.seconds / longest)));
  return el(
    "li.step.card",
    { tabindex: -1 },
    heading,
    (thought?.text || plan?.thought) && part(thought?.by === "policy" ? "Policy" : "Thought", el("p.thought", plain(thought?.text || plan.thought))),
    plan?.selector && part("Reading", el("code", plain(plan.selector))),
    plan && part("Tools", list(plan.tools).map(spaced).join(" → ") || "none"),
    (told || details[1]) && part(observation.mistake ? "Mistake" : "Observed", hasContest ? contest(step, thumbnail) : told, details),
    others.map(({ type, step, at_s, ...rest }) => part(spaced(type), shown(rest))),
    calls.length > 0 && part("Model", calls.map(modelCall)),
  );
}

/** Gives the sections, `go`, which shows a step, and `move`, which goes some steps on or back. */
function reasoning(thumbnail) {
  const cards = new Map(steps.map((step) => [step, stepCard(step, thumbnail)]));
  const stops = new Map();
  let current = -1;
  const go = (step) => {
    current = steps.indexOf(step);
    for (const [other, node] of [...cards, ...stops]) node.setAttribute("aria-current", other === step ? "step" : "false");
    cards.get(step).focus({ preventScroll: true });
    cards.get(step).scrollIntoView({ block: "start" });
  };
  const stop = (step, remark) => {
    const label = [el("b", spaced(step.name), remark && el("em", remark)), el("span", took(step))];
    return stops.set(step, button(step.observation?.mistake ? ".stop.wrong" : remark ? ".stop.detour" : ".stop", null, () => go(step), label)).get(step);
  };
  const column = ([planned, step]) => {
    const isDetour = plan && !planned && !["finish", "answer", "fix"].includes(step.name);
    const below = step ? stop(step, step.observation?.mistake ? "mistake" : isDetour && "not planned") : el(".stop.skipped", data.result ? "skipped" : "not reached");
    return el(".leg", plan && el(planned ? ".planned" : ".planned.none", spaced(planned)), below);
  };
  const labels = el(".leg", plan && el("span.role", "Plan"), el("span.role", "Path"));
  const legs = [...steps.filter((step) => step.name === "plan").map((step) => el(".leg", plan && el(".planned.none"), stop(step))), ...route().map(column)];
  return {
    route: steps.length > 0 && el(plan ? "nav.route.card.with-plan" : "nav.route.card", { "aria-label": "The plan, and the path taken" }, labels, legs),
    list: steps.length > 0 && el("ol.steps", [...cards.values()]),
    go,
    move: (by) => steps.length && go(steps[clamp(current + by, 0, steps.length - 1)]),
  };
}
