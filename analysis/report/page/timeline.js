// What each row of ranks does over time, with zoom.

// As in ActivityRaster.
const STATES = [ACTIVITIES[0], { ...ACTIVITIES[2], name: "Transfer and overhead" }, ...WAITS];
const FIRST_WAIT = STATES.length - WAITS.length;
const STEPS = 63;
const UNKNOWN_ROW = 4095;
// A wait's partner and its site are kept as one number.
const SITES = 4096;
const NO_WAIT = UNKNOWN_ROW * SITES + SITES - 1;

/** @typedef {{steps: Uint8Array, partners: Uint32Array}} Row By slice, and the first by state too. */

/** @param {string} text See ActivityRaster::row_text. @returns {Row} */
function parseRow(text) {
  const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const steps = [];
  const partners = [];
  let place = 0;
  const next = () => digits.indexOf(text[place++]);
  const nextPair = () => digits.length * next() + next();
  while (place < text.length) {
    let filled = 0;
    let waits = false;
    for (let state = 0; state < STATES.length; ++state) {
      steps.push(filled < STEPS ? next() : 0);
      filled += steps.at(-1);
      waits ||= state >= FIRST_WAIT && steps.at(-1) > 0;
    }
    partners.push(waits ? SITES * nextPair() + nextPair() : NO_WAIT);
  }
  return { steps: Uint8Array.from(steps), partners: Uint32Array.from(partners) };
}

/** @param {number} seconds @param {number} step That must show. @param {number} [largest] For the unit. */
function instantText(seconds, step, largest = seconds) {
  const [scale, unit] = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"]].find(
    ([least]) => largest >= least) ?? [1e-9, "ns"];
  const decimals = clamp(Math.ceil(Math.log10(scale / step) - 1e-9), 0, 12);
  return `${(seconds / scale).toFixed(decimals)} ${unit}`;
}

class Timeline {
  static LEFT = 50;
  static AXIS = 26;
  static FEWEST_SLICES = 16;

  // As parts of the run, so that another platform shows about the same part of the program.
  view = { start: 0, shown: 1 };
  cursor = { part: 0.5, row: 0 };
  /** @type {HTMLCanvasElement} */
  canvas = byId("timeline");

  constructor() {
    byId("zoom-in").onclick = () => this.zoom(1 / 3, 0.5);
    byId("zoom-out").onclick = () => this.zoom(3, 0.5);
    byId("zoom-all").onclick = () => this.show(0, 1);
    byId("shows-path").onchange = () => this.draw();
    this.canvas.onwheel = (event) => {
      // The wheel alone scrolls the page. A pinch on a touchpad comes with Ctrl too.
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        this.zoom(event.deltaY < 0 ? 0.8 : 1.25, (event.offsetX - Timeline.LEFT) / this.width);
      }
    };
    this.canvas.onpointermove = (event) => {
      if (event.buttons === 1) {
        this.pan(-event.movementX / this.width);
      }
    };
    followPointer(this.canvas, (x, y) => this.describe(x - Timeline.LEFT, y));
    const zoomBy = (factor) => () => this.zoom(factor, this.cursor.part);
    followKeys(this.canvas, (across, down) => this.moveCursor(across, down),
      { "+": zoomBy(0.5), "=": zoomBy(0.5), "-": zoomBy(2), 0: () => this.show(0, 1) });
  }

  /** @param {Platform} platform */
  load(platform) {
    this.rows = platform.timeline.map(parseRow);
    this.trail = platform.trail;
    this.sites = platform.sites;
    this.slice = platform.slice_seconds;
    this.length = platform.timed_seconds;
    this.isSample = platform.timed_seconds < platform.predicted_seconds;
    this.rowHeight = clamp(Math.floor(420 / this.rows.length), 2, 30);
    const states = STATES.filter(({ key }, state) => state < FIRST_WAIT || platform.mean[key] > 0);
    byId("timeline-legend").replaceChildren(...states.map(({ name, colour }) =>
      element("span", [element("i", [], { style: { background: colour } }), name])));
  }

  get width() {
    return Math.max(1, this.canvas.clientWidth - Timeline.LEFT);
  }

  get start() {
    return this.view.start * this.length;
  }

  get shown() {
    return this.view.shown * this.length;
  }

  /** @param {number} factor @param {number} fixed The place that stays, from 0 to 1. */
  zoom(factor, fixed) {
    const least = Math.min(this.view.shown, Timeline.FEWEST_SLICES * this.slice / this.length);
    const shown = clamp(this.view.shown * factor, least, 1);
    this.show(this.view.start + fixed * (this.view.shown - shown), shown);
  }

  /** @param {number} widths */
  pan(widths) {
    this.show(this.view.start + widths * this.view.shown, this.view.shown);
  }

  /** @param {number} start @param {number} shown */
  show(start, shown) {
    this.view = { start: clamp(start, 0, 1 - shown), shown };
    this.draw();
  }

  /** At an edge, the view moves instead. @param {number} across @param {number} down @returns {Stop} */
  moveCursor(across, down) {
    const wanted = this.cursor.part + across / 100;
    const part = clamp(wanted, 0, 1);
    this.cursor = { part, row: clamp(this.cursor.row + down, 0, this.rows.length - 1) };
    if (wanted !== part) {
      this.pan(wanted - part);
    }
    const [x, y] = [part * (this.width - 1), (this.cursor.row + 0.5) * this.rowHeight];
    return { at: [Timeline.LEFT + x, y], text: this.describe(x, y) };
  }

  /** Those under a column of pixels. @param {number} x @param {number} width */
  slicesAt(x, width) {
    const count = this.rows[0].partners.length;
    const sliceAt = (pixel) => Math.floor((this.start + this.shown * pixel / width) / this.slice);
    const first = Math.min(sliceAt(x), count - 1);
    return [first, clamp(sliceAt(x + 1), first + 1, count)];
  }

  /** Of each state. @param {Row} row @param {number} first @param {number} end Slices. */
  static sharesIn({ steps }, first, end) {
    const shares = STATES.map(() => 0);
    for (let place = first * STATES.length; place < end * STATES.length; ++place) {
      shares[place % STATES.length] += steps[place] / (STEPS * (end - first));
    }
    return shares;
  }

  /** The partner and site of most of its waiting. @param {Row} row @param {number} first @param {number} end */
  static partnerIn(row, first, end) {
    const waited = new Map([[NO_WAIT, 0]]);
    for (let slice = first; slice < end; ++slice) {
      const share = Timeline.sharesIn(row, slice, slice + 1).slice(FIRST_WAIT).reduce((a, b) => a + b);
      waited.set(row.partners[slice], share + (waited.get(row.partners[slice]) ?? 0));
    }
    return [...waited].sort((one, other) => other[1] - one[1])[0][0];
  }

  /** @param {number} x @param {number} y */
  describe(x, y) {
    const row = Math.floor(y / this.rowHeight);
    if (x < 0 || row < 0 || row >= this.rows.length || this.length === 0) {
      return null;
    }
    const slices = this.slicesAt(x, this.width);
    const shares = Timeline.sharesIn(this.rows[row], ...slices);
    const wait = Timeline.partnerIn(this.rows[row], ...slices);
    const [partner, site] = [Math.floor(wait / SITES), wait % SITES];
    const pixel = this.shown / this.width;
    const at = this.start + x * pixel;
    const isCritical = this.trail.some(([start, end, rank]) =>
      start <= at + pixel && end >= at && Math.floor(rank / report.ranks_per_row) === row);
    const states = STATES.map(({ name }, state) => shares[state] > 0 && `${name}: ${percentText(shares[state])}`);
    return [`${rowText(row)} at ${instantText(at, pixel)}`, ...states,
      !states.some(Boolean) && "Finished",
      partner !== UNKNOWN_ROW && `Waits longest for ${rowText(partner)}`,
      site < Math.min(this.sites.length, SITES - 1) && `In ${this.sites[site]}`,
      isCritical && "On the critical path"].filter(Boolean).join("\n");
  }

  /** A tall row stacks the shares, and a thin one mixes their colours. A finished one is clear. */
  picture() {
    const width = this.width;
    const bands = this.rowHeight >= 10 ? this.rowHeight - 1 : 1;
    const stride = bands > 1 ? this.rowHeight : 1;
    const image = new ImageData(width, stride * this.rows.length);
    const colours = STATES.map(({ colour }) => colour.match(/\w\w/g).map((hex) => parseInt(hex, 16)));
    for (let x = 0; x < width; ++x) {
      const slices = this.slicesAt(x, width);
      this.rows.forEach((cells, row) => {
        const shares = Timeline.sharesIn(cells, ...slices);
        for (let band = 0; band < bands; ++band) {
          const mixed = [0, 0, 0];
          let [below, covered] = [0, 0];
          for (let state = 0; state < shares.length; ++state) {
            below += shares[state];
            const part = clamp(below * bands - band, 0, 1) - covered;
            covered += part;
            for (let channel = 0; channel < 3; ++channel) {
              mixed[channel] += part * colours[state][channel];
            }
          }
          const pixel = 4 * ((row * stride + bands - 1 - band) * width + x);
          for (let channel = 0; channel < 3; ++channel) {
            image.data[pixel + channel] = mixed[channel] / covered;
          }
          image.data[pixel + 3] = 255 * covered;
        }
      });
    }
    const picture = Object.assign(document.createElement("canvas"), { width, height: image.height });
    picture.getContext("2d").putImageData(image, 0, 0);
    return picture;
  }

  /** @param {CanvasRenderingContext2D} context @param {number} height */
  drawTrail(context, height) {
    const width = this.width;
    const xOf = (seconds) => Timeline.LEFT + (seconds - this.start) / this.shown * width;
    const [stays, hops] = [new Path2D(), new Path2D()];
    let inView = 0;
    for (const [start, end, rank] of this.trail) {
      const y = (Math.floor(rank / report.ranks_per_row) + 0.5) * this.rowHeight;
      hops.lineTo(xOf(start), y);
      hops.moveTo(xOf(end), y);
      stays.moveTo(xOf(start), y);
      stays.lineTo(xOf(end), y);
      inView += end >= this.start && start <= this.start + this.shown ? 1 : 0;
    }
    context.save();
    context.beginPath();
    context.rect(Timeline.LEFT, 0, width, height);
    context.clip();
    context.strokeStyle = themeColour("ink");
    context.lineWidth = 3;
    context.stroke(stays);
    // Many hops would hide the ranks.
    context.globalAlpha = clamp(width / 12 / inView, 0.12, 1);
    context.lineWidth = 1;
    context.stroke(hops);
    context.restore();
  }

  /** @param {CanvasRenderingContext2D} context @param {number} height */
  drawAxes(context, height) {
    context.textAlign = "right";
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(18 / this.rowHeight)));
    for (let row = 0; row < this.rows.length; row += every) {
      context.fillText(String(row * report.ranks_per_row), Timeline.LEFT - 8,
        Math.max(6, (row + 0.5) * this.rowHeight));
    }
    context.fillText("rank", Timeline.LEFT - 8, height + 16);
    context.textAlign = "left";
    const rough = this.shown * 110 / this.width;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((digit) => digit * power >= rough);
    for (let tick = Math.ceil(this.start / step); tick * step < this.start + this.shown; ++tick) {
      const x = Timeline.LEFT + (tick * step - this.start) / this.shown * this.width;
      context.fillRect(x, height, 1, 6);
      const text = instantText(tick * step, step, this.start + this.shown);
      if (x + context.measureText(text).width < this.canvas.clientWidth) {
        context.fillText(text, x, height + 16);
      }
    }
  }

  draw() {
    const height = this.rowHeight * this.rows.length;
    const context = freshContext(this.canvas, height + Timeline.AXIS);
    if (this.length > 0) {
      context.drawImage(this.picture(), Timeline.LEFT, 0, this.width, height);
      this.drawAxes(context, height);
      if (byId("shows-path").checked) {
        this.drawTrail(context, height);
      }
    }
    byId("timeline-view").textContent =
      `Showing ${timeText(this.shown)} of ${timeText(this.length)}, in slices of ` +
      `${timeText(this.slice)}.` +
      (this.isSample ? " These are only the steps that were timed." : "") +
      (report.ranks_per_row > 1 ? ` A row is the mean of ${report.ranks_per_row} ranks.` : "");
  }
}
