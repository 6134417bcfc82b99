// The clip with its masks. It holds some of the video's frames, and `at` counts among those.

/** The position of the last of the ascending `values` that is not above `value`, or 0. */
function floorIndex(values, value) {
  let [low, high] = [0, values.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    [low, high] = values[middle] <= value ? [middle, high] : [low, middle - 1];
  }
  return low;
}

const nearestIndex = (values, value) => {
  const at = floorIndex(values, value);
  return values[at + 1] - value < value - values[at] ? at + 1 : at;
};

class Player extends EventTarget {
  at = 0;
  /** By key: `colour`, `label`, `isOn` and `maskOn(frame)`. Later ones are drawn on top. */
  layers = new Map();
  /** Functions that draw more, given the context and how many of its pixels make a point of the screen. */
  painters = [];
  showsMasks = true;
  /** The last position of the span that is being played, if one is. */
  until = null;

  constructor({ size, frames, times, clip }) {
    super();
    Object.assign(this, { size, frames, times, clip });
    this.canvas = el("canvas", { role: "img", "aria-label": "The frame's masks" });
    this.stage = el(".stage", { style: { "--shape": size.width / size.height } }, this.canvas);
    if (clip) this.load(URL.createObjectURL(new Blob([Uint8Array.from(atob(clip.mp4), (byte) => byte.charCodeAt(0))], { type: "video/mp4" })));
    new ResizeObserver(() => this.draw()).observe(this.stage);
  }

  load(source) {
    [this.video, this.spare] = [0, 1].map(() => el("video", { src: source, playsinline: "", loop: "", preload: "auto" }));
    this.stills = new Promise((resolve) => (this.spare.onloadeddata = resolve));
    this.stage.prepend(this.video);
    const follow = (_, { mediaTime }) => {
      if (this.isPlaying && !this.video.seeking) this.advance(Math.min(floorIndex(this.clip.times, mediaTime + 1e-3), this.frames.length - 1));
      this.video.requestVideoFrameCallback(follow);
    };
    this.video.requestVideoFrameCallback(follow);
    this.video.onloadeddata = () => this.isPlaying || this.show(this.at);
    this.video.onseeked = () => this.draw();
    this.video.onplay = this.video.onvolumechange = () => this.changed();
    this.video.onended = () => this.show(this.frames.length - 1);
    // The picture may have run a frame ahead of its masks.
    this.video.onpause = () => this.isPlaying || this.show(this.at);
    this.video.onerror = () => {
      this.video = null;
      this.stage.append(el("p", "This browser cannot play the clip."));
      this.show(this.at);
    };
  }

  get isPlaying() {
    return this.video?.paused === false;
  }

  get frame() {
    return this.frames[this.at];
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  /** Calls `listener` now, and after every change. */
  watch(listener) {
    this.addEventListener("change", listener);
    listener();
  }

  clipTime(at) {
    return Math.min(this.clip.times[at] + 0.02, (this.clip.times[at] + this.clip.times[at + 1]) / 2);
  }

  arrive(at) {
    this.at = at;
    this.draw();
    this.changed();
  }

  advance(at) {
    const isOver = this.until !== null && at >= this.until;
    this.arrive(isOver ? this.until : at);
    if (isOver) this.video.pause();
  }

  /** Plays from one time to another, and stops there. */
  playSpan(from, to) {
    const [first, last] = [this.indexAt(from), this.indexAt(Math.max(from, to - 1e-3))];
    this.reveal(first);
    if (!this.video || last <= first) return;
    [this.until, this.video.loop] = [last, false];
    this.play();
  }

  show(at) {
    this.until = null;
    if (this.video) this.video.loop = true;
    at = clamp(at, 0, this.frames.length - 1);
    if (this.video?.readyState) this.video.currentTime = this.clipTime(at);
    this.arrive(at);
  }

  step(by) {
    this.video?.pause();
    this.show(this.at + by);
  }

  /** The frame on show at a time, or the next if the clip skips that one and the next is nearer. */
  indexAt(seconds) {
    const at = Math.min(floorIndex(this.times, seconds + 1e-5), this.frames.length - 1);
    const isSkipped = this.frames[at + 1] - this.frames[at] > 1;
    return isSkipped && this.times[at + 1] - seconds < seconds - this.times[at] ? at + 1 : at;
  }

  timeOf(frame) {
    const at = floorIndex(this.frames, frame);
    const share = (frame - this.frames[at]) / ((this.frames[at + 1] ?? this.frames[at] + 1) - this.frames[at]);
    return this.times[at] + share * (this.times[at + 1] - this.times[at]);
  }

  /** Shows a frame to someone who may have scrolled away. */
  reveal(at) {
    this.step(at - this.at);
    this.stage.scrollIntoView({ block: "nearest" });
  }

  play() {
    if (this.isPlaying) this.video.pause();
    // A pause that comes before playing has begun is no fault.
    else this.video?.play().catch(() => {});
  }

  toggle(key) {
    const layer = this.layers.get(key);
    if (key === undefined) this.showsMasks = !this.showsMasks;
    else if (layer) [layer.isOn, this.showsMasks] = [!(layer.isOn && this.showsMasks), true];
    this.arrive(this.at);
  }

  draw() {
    // Masks wait for their picture.
    if (this.video?.seeking) return;
    const [{ canvas }, unit] = [this, devicePixelRatio];
    [canvas.width, canvas.height] = [canvas.clientWidth * unit, canvas.clientHeight * unit];
    const context = canvas.getContext("2d");
    const layers = [...this.layers.values()].filter((layer) => this.showsMasks && layer.isOn);
    const boxes = layers.map((layer) => {
      const rle = layer.maskOn(this.frame);
      return rle && paintMask(context, rle, { ...layer, line: 2 * unit });
    });
    layers.forEach((layer, at) => boxes[at] && layer.label && tag(context, layer, boxes[at], unit));
    this.painters.forEach((paint) => paint(context, unit));
    canvas.dataset.frame = this.frame;
  }

  /** A dot at a place in the video's pixels. */
  dot(context, [x, y], radius, colour, isFilled = true) {
    context.beginPath();
    context.arc((x * context.canvas.width) / this.size.width, (y * context.canvas.height) / this.size.height, radius, 0, 7);
    Object.assign(context, { fillStyle: colour, strokeStyle: isFilled ? "#fff" : colour, lineWidth: radius / 3 });
    if (isFilled) context.fill();
    context.stroke();
  }

  /** A small picture of one frame, cropped to its mask `rle` if there is one. A second video draws them in turn. */
  still(at, { rle, colour, height = 128 } = {}) {
    const box = rle && boxOf(columnsOf(rle));
    const canvas = el("canvas.still", { width: Math.round(box ? height : (height * this.size.width) / this.size.height), height });
    const [context, view] = [canvas.getContext("2d"), box ? squareAround(box, rle.size) : [0, 0, 1, 1]];
    const outline = () => box && paintMask(context, rle, { colour, view, tint: 0.08, line: 3 });
    outline();
    this.stills = this.stills?.then(async () => {
      const { spare } = this;
      await new Promise((resolve) => Object.assign(spare, { onseeked: resolve, currentTime: this.clipTime(at) }));
      const [x, y, across, down] = view;
      context.drawImage(spare, (-x * canvas.width) / across, (-y * height) / down, canvas.width / across, height / down);
      outline();
      canvas.dataset.frame = this.frames[at];
    });
    return canvas;
  }

  /** Of the masks in a map by frame, the largest whose frame the clip holds. */
  clearest(masks) {
    const held = [...masks].filter(([frame]) => this.frames.includes(Number(frame)));
    const sampled = held.filter((_, at) => held.length <= 40 || at % Math.ceil(held.length / 40) === 0);
    const best = sampled.map(([frame, rle]) => ({ frame, rle, area: areaOf(rle) })).sort((a, b) => b.area - a.area)[0];
    return best?.area ? { at: this.frames.indexOf(Number(best.frame)), rle: best.rle } : null;
  }

  controls(...more) {
    const play = button(".icon.primary", "Play or pause", () => this.play());
    const [readout, masks] = [el("span.readout"), button("", null, () => this.toggle(), "Masks")];
    const mute = this.clip?.has_sound && button(".icon", "Mute", () => this.video && (this.video.muted = !this.video.muted));
    this.watch(() => {
      // An icon that is replaced between press and release swallows the click.
      if (play.ariaPressed !== String(this.isPlaying)) fill(play, icon(this.isPlaying ? "pause" : "play"));
      const isMuted = Boolean(this.video?.muted);
      if (mute && mute.ariaPressed !== String(isMuted)) press(fill(mute, icon(isMuted ? "muted" : "sound")), isMuted);
      play.disabled = !this.video;
      press(play, this.isPlaying);
      press(masks, this.showsMasks);
      fill(readout, el("b", clock(this.times[this.at])), ` frame ${this.frame}`);
    });
    const arrows = [button(".icon", "Previous frame", () => this.step(-1), icon("back")), button(".icon", "Next frame", () => this.step(1), icon("next"))];
    return el(".controls", play, arrows, readout, mute, this.layers.size + this.painters.length > 0 && masks, more);
  }
}

/** A view, in shares of the picture, that is square and holds the box with a margin as far as the picture lets it. */
function squareAround([x1, y1, x2, y2], [height, width]) {
  const side = Math.min(Math.max(1.2 * (x2 - x1), 1.2 * (y2 - y1), 24), width, height);
  const start = (middle, length) => clamp(middle - side / 2, 0, length - side);
  const [across, down] = [start((x1 + x2) / 2, width), start((y1 + y2) / 2, height)];
  return [across / width, down / height, side / width, side / height];
}

function tag(context, { label, colour }, [x1, y1, x2], unit) {
  context.font = `600 ${12 * unit}px ${getComputedStyle(document.body).fontFamily}`;
  const text = label.length > 32 ? `${label.slice(0, 31)}…` : label;
  const [width, height] = [context.measureText(text).width + 14 * unit, 21 * unit];
  const [x, y] = [clamp((x1 + x2 - width) / 2, 0, context.canvas.width - width), Math.max(0, y1 - height - 5 * unit)];
  context.beginPath();
  context.roundRect(x, y, width, height, 6 * unit);
  context.fillStyle = colour;
  context.fill();
  context.fillStyle = "#0b0d12";
  context.fillText(text, x + 7 * unit, y + 15 * unit);
}
