// Clicks and choices, gathered into a `referent fix` command.

const FIX_HINTS = {
  box: "Drag a box around",
  include: "Click what to add to",
  exclude: "Click what to take from",
};
const NEW_COLOUR = "#ffffff";

class Fix {
  /**
   * The list of edits after each change, so that Undo also brings back what a change displaced. An edit has its `flag` and
   * `value`, what it is `about` if only one such can hold, and perhaps a `candidate`, or a mark on a `frame`.
   */
  versions = [];
  tool = "box";
  isOpen = false;
  /** The layers that the edits have turned on or off. */
  previewed = new Map();
  /** Functions that are called after each change. */
  listeners = [];

  constructor(player) {
    this.player = player;
    const choices = objects.map(({ id, label }) => el("option", { value: id }, `${id} ${plain(label)}`));
    this.object = el("select", { "aria-label": "Object to correct", autocomplete: "off", onchange: () => this.refresh() }, choices, el("option", { value: "" }, "a new object"));
    const tool = (name) => button("", null, () => ((this.tool = name), this.refresh()), name[0].toUpperCase() + name.slice(1));
    this.tools = new Map(Object.keys(FIX_HINTS).map((name) => [name, tool(name)]));
    [this.hint, this.dock] = [el("span.target"), el(".dock", { role: "status" })];
    this.panel = el(".fixing", this.object, el(".choices", [...this.tools.values()]), this.hint);
    this.opener = button("", null, () => this.open(), "Correct");
    this.restore();
    this.listen();
    player.painters.push((context, unit) => this.paint(context, unit));
  }

  get edits() {
    return this.versions.at(-1) ?? [];
  }

  /** The id of the object that boxes and clicks are for; 0 for a new one. */
  get target() {
    return Number(this.object.value);
  }

  /** A mark on an object that is to be dropped would have to undo the drop. */
  get canMark() {
    return this.isOpen && !this.edits.some(({ flag, id }) => flag === "drop" && id === this.target);
  }

  /** Edits are kept under a name that changes with the result, so those that have been carried out do not come back. */
  get storageKey() {
    return `referent ${location.pathname} ${data.events.length} ${result.seconds?.total}`;
  }

  // A browser may refuse storage, and then edits last only as long as the page.
  restore() {
    try {
      const { versions, tool, isOpen, object } = JSON.parse(sessionStorage.getItem(this.storageKey));
      Object.assign(this, { versions, tool, isOpen });
      this.object.value = object;
    } catch {}
  }

  save() {
    const { versions, tool, isOpen } = this;
    try {
      sessionStorage.setItem(this.storageKey, JSON.stringify({ versions, tool, isOpen, object: this.object.value }));
    } catch {}
  }

  open() {
    this.isOpen = !this.isOpen;
    this.player.step(0);
    this.refresh();
  }

  add(edit) {
    if (this.edits.some(({ flag, value }) => flag === edit.flag && value === edit.value)) return;
    const clashes = (other) => [edit.flag, other.flag].includes("drop") || (edit.flag === "pick" && other.flag === "pick");
    const isObsolete = (other) => (edit.about && other.about === edit.about) || (edit.id && other.id === edit.id && clashes(other));
    this.versions.push([...this.edits.filter((other) => !isObsolete(other)), edit]);
    this.refresh();
  }

  /** What can be done with an object of the result. */
  ofObject({ id }) {
    const choose = button(".small", `Correct object ${id}`, () => ((this.object.value = id), this.refresh()));
    const drop = button(".small", `Drop object ${id}`, () => this.add({ flag: "drop", value: id, id }), "Drop");
    const fate = el("span.by-user");
    this.listeners.push(() => {
      const edit = this.edits.find((edit) => edit.id === id && ["drop", "pick"].includes(edit.flag));
      press(fill(choose, this.target === id ? "Selected" : "Select"), this.target === id);
      fill(fate, edit && (edit.flag === "drop" ? "Will be dropped" : `Will be #${edit.candidate}`));
    });
    return [choose, drop, fate];
  }

  /** What can be done with a candidate that is no object. */
  ofCandidate(candidate) {
    const [{ number }, fate] = [candidate, el("span.by-user")];
    const replaced = () => this.target || objects[0]?.id;
    const choose = (edit) => {
      this.add({ ...edit, candidate: number, about: `candidate ${number}` });
      showLayer(keyOf(candidate), clearestOf(candidate));
    };
    const use = button(".small", `Use candidate ${number} instead`, () => choose({ flag: "pick", value: `${replaced()}=${number}`, id: replaced() }));
    const add = button(".small", `Add candidate ${number}`, () => choose({ flag: "add", value: number }), "Add");
    this.listeners.push(() => {
      const edit = this.edits.find((edit) => edit.candidate === number);
      fill(use, `Use as object ${replaced()}`);
      fill(fate, edit && (edit.id ? `Will be object ${edit.id}` : "Will be added"));
    });
    return [objects.length > 0 && use, add, fate];
  }

  listen() {
    const { player } = this;
    const { canvas, size } = player;
    // A box's far corner is exclusive, so it may lie on the picture's edge; a click may not.
    const place = (event, margin = 0) => {
      const { left, top, width, height } = canvas.getBoundingClientRect();
      const pixel = (share, length) => clamp(Math[margin ? "floor" : "round"](share * length), 0, length - margin);
      return [pixel((event.clientX - left) / width, size.width), pixel((event.clientY - top) / height, size.height)];
    };
    const boxTo = (event) => {
      const [[x1, y1], [x2, y2]] = [this.drag.anchor, place(event)];
      return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
    };
    const mark = (corners) => {
      const [id, { frame }] = [this.target, player];
      const about = id && this.tool === "box" && `box of ${id} on ${frame}`;
      this.add({ flag: this.tool, value: `${id ? `${id}=` : ""}${frame}:${corners}`, id, about, frame, corners });
    };
    // A finger that swipes to scroll presses the picture too, but does not click it.
    canvas.onclick = (event) => {
      if (!this.isOpen) player.play();
      else if (this.canMark && this.tool !== "box" && event.detail < 2) mark(place(event, 1));
    };
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || !this.canMark) return;
      player.step(0);
      canvas.setPointerCapture(event.pointerId);
      this.drag = { anchor: place(event), frame: player.frame, id: this.target };
    };
    canvas.onpointermove = (event) => {
      if (!this.drag || this.tool !== "box") return;
      this.drag.corners = boxTo(event);
      player.draw();
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      const corners = this.drag && this.tool === "box" && event.type === "pointerup" && boxTo(event);
      this.drag = null;
      if (corners && corners[2] - corners[0] > 1 && corners[3] - corners[1] > 1) mark(corners);
      else player.draw();
    };
  }

  paint(context, unit) {
    const { player } = this;
    const scale = context.canvas.width / player.size.width;
    for (const { flag, corners, id } of [...this.edits, this.drag].filter((edit) => edit?.corners && edit.frame === player.frame)) {
      const [[x1, y1, x2 = x1, y2], colour] = [corners.map((corner) => corner * scale), id ? colourOf(id) : NEW_COLOUR];
      if (corners.length === 2) player.dot(context, corners, 6 * unit, flag === "include" ? "#16a35a" : "#e5263f");
      else Object.assign(context, { strokeStyle: colour, lineWidth: 2 * unit }).strokeRect(x1, y1, x2 - x1, y2 - y1);
      const label = id ? `${{ include: "add to", exclude: "take from" }[flag] ?? "box of"} ${id}` : "new";
      tag(context, { label, colour }, [x1, y1 - 4 * unit, x2], unit);
    }
  }

  /** Shows the candidates that are chosen in place of the objects that go, and undoes that with the edits. */
  preview() {
    const due = new Map();
    for (const { flag, id, candidate } of this.edits) {
      if (flag === "drop" || flag === "pick") due.set(id, false);
      if (candidates.has(candidate)) due.set(keyOf(candidates.get(candidate)), true);
    }
    const undone = [...this.previewed].filter(([key]) => !due.has(key)).map(([key, isOn]) => [key, !isOn]);
    for (const [key, isOn] of [...undone, ...[...due].filter(([key]) => !this.previewed.has(key))]) {
      if (this.player.layers.has(key)) this.player.layers.get(key).isOn = isOn;
    }
    this.previewed = due;
  }

  refresh() {
    const { player, target } = this;
    // A new object can only begin as a box.
    if (!target) this.tool = "box";
    for (const [name, node] of this.tools) {
      press(node, name === this.tool);
      node.disabled = !target && name !== "box";
    }
    const name = el("b", `${target ? "object " : ""}${this.object.selectedOptions[0]?.text}`);
    fill(this.hint, this.canMark ? [`${FIX_HINTS[this.tool]} `, name] : ["Undo the drop to correct ", name, ", or choose another"]);
    press(this.opener, this.isOpen);
    for (const node of [this.hint, player.stage]) node.style.setProperty("--target", target ? colourOf(target) : NEW_COLOUR);
    player.stage.classList.toggle("marking", this.isOpen);
    player.stage.classList.toggle("boxing", this.canMark && this.tool === "box");
    [this.panel.hidden, this.dock.hidden] = [!this.isOpen, !this.edits.length];
    const flags = this.edits.flatMap(({ flag, value }) => [`--${flag}`, String(value)]);
    const words = ["referent", "fix", ownFolder(), ...flags, ...(player.clip ? [] : ["--video", "FILE"])];
    fill(this.dock, command(words), button("", null, () => (this.versions.pop(), this.refresh()), "Undo"));
    this.preview();
    this.save();
    this.listeners.forEach((listener) => listener());
    player.arrive(player.at);
  }
}
