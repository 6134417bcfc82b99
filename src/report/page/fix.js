// Clicks and choices, gathered into a `referent fix` command.

const FIX_HINTS = {
  box: "Drag a box around the object.",
  include: "Click what the mask should cover.",
  exclude: "Click what the mask should leave out.",
};

class Fix {
  /** Each with its `flag` and `value`, what it is `about` if only one such can hold, and perhaps a mark on a `frame`. */
  edits = [];
  tool = "box";
  isOpen = false;

  constructor(player) {
    this.player = player;
    const choices = objects.map(({ id, label }) => el("option", { value: id }, `${id} ${plain(label)}`));
    this.object = el("select", { "aria-label": "Object to correct", onchange: () => this.refresh() }, choices, el("option", { value: "" }, "a new object"));
    const tool = (name) => button("", null, () => ((this.tool = name), this.refresh()), name[0].toUpperCase() + name.slice(1));
    this.tools = new Map(Object.keys(FIX_HINTS).map((name) => [name, tool(name)]));
    [this.hint, this.dock] = [el("span.hint"), el(".dock", { role: "status" })];
    this.panel = el(".fixing", this.object, el(".choices", [...this.tools.values()]), this.hint);
    this.opener = button("", null, () => this.open(), "Correct");
    this.listen();
    player.painters.push((context, unit) => this.paint(context, unit));
    this.refresh();
  }

  open() {
    this.isOpen = !this.isOpen;
    this.player.step(0);
    this.refresh();
  }

  add(edit) {
    const isObsolete = (other) => (edit.about && other.about === edit.about) || (edit.id && other.id === edit.id && [edit.flag, other.flag].includes("drop"));
    this.edits = [...this.edits.filter((other) => !isObsolete(other)), edit];
    this.refresh();
  }

  /** What can be done with an object of the result. */
  ofObject({ id }) {
    return button(".small", `Drop object ${id}`, () => this.add({ flag: "drop", value: id, id }), "Drop");
  }

  /** What can be done with a candidate that is no object. */
  ofCandidate({ number }) {
    const use = () => {
      const id = Number(this.object.value) || objects[0].id;
      this.edits = this.edits.filter((edit) => edit.flag !== "pick" || edit.id !== id);
      this.add({ flag: "pick", value: `${id}=${number}`, id, about: `candidate ${number}` });
    };
    const add = () => this.add({ flag: "add", value: number, about: `candidate ${number}` });
    return [objects.length > 0 && button(".small", `Use candidate ${number} instead`, use, "Use"), button(".small", `Add candidate ${number}`, add, "Add")];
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
      const [id, { frame }] = [Number(this.object.value), player];
      const about = id && this.tool === "box" && `box of ${id} on ${frame}`;
      this.add({ flag: this.tool, value: `${id ? `${id}=` : ""}${frame}:${corners}`, id, about, frame, corners });
    };
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      if (!this.isOpen) return player.play();
      player.step(0);
      if (this.tool !== "box") return mark(place(event, 1));
      canvas.setPointerCapture(event.pointerId);
      this.drag = { anchor: place(event), frame: player.frame };
    };
    canvas.onpointermove = (event) => {
      if (!this.drag) return;
      this.drag.corners = boxTo(event);
      player.draw();
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      const corners = this.drag && event.type === "pointerup" && boxTo(event);
      this.drag = null;
      if (corners && corners[2] - corners[0] > 1 && corners[3] - corners[1] > 1) mark(corners);
      else player.draw();
    };
  }

  paint(context, unit) {
    const { player } = this;
    const scale = context.canvas.width / player.size.width;
    for (const { flag, corners } of [...this.edits, this.drag].filter((edit) => edit?.corners && edit.frame === player.frame)) {
      const [x1, y1, x2, y2] = corners.map((corner) => corner * scale);
      if (corners.length === 2) player.dot(context, corners, 6 * unit, flag === "include" ? "#16a35a" : "#e5263f");
      else Object.assign(context, { strokeStyle: "#fff", lineWidth: 2 * unit }).strokeRect(x1, y1, x2 - x1, y2 - y1);
    }
  }

  refresh() {
    // A new object can only begin as a box.
    const isNew = !this.object.value;
    if (isNew) this.tool = "box";
    for (const [name, node] of this.tools) {
      press(node, name === this.tool);
      node.disabled = isNew && name !== "box";
    }
    fill(this.hint, FIX_HINTS[this.tool]);
    press(this.opener, this.isOpen);
    this.player.stage.classList.toggle("marking", this.isOpen);
    [this.panel.hidden, this.dock.hidden] = [!this.isOpen, !this.edits.length];
    const folder = location.pathname.endsWith("/report.html") ? folderPath() : "DIR";
    const words = ["referent", "fix", folder, ...this.edits.flatMap(({ flag, value }) => [`--${flag}`, String(value)])];
    fill(this.dock, command(words), button("", null, () => (this.edits.pop(), this.refresh()), "Undo"));
    this.player.draw();
  }
}
