// What each row of ranks does over time, with zoom.

const STATES = [
  { name: "Compute", rgb: [58, 155, 130] },
  { name: "Transfer and overhead", rgb: [47, 111, 191] },
  { name: "Waiting for another rank", rgb: [243, 205, 116] },
];

class Timeline {
  static LEFT = 56;
  static AXIS = 26;
  static STEPS = 63;
  static FEWEST_SLICES = 16;

  /** @param {Platform} platform */
  constructor(platform) {
    const values = new Uint8Array(128);
    [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach(
      (digit, value) => { values[digit.charCodeAt(0)] = value; });
    const encoder = new TextEncoder();
    this.rows = platform.timeline.map((text) => encoder.encode(text).map((code) => values[code]));
    this.slice = platform.slice_seconds;
    this.length = platform.timed_seconds;
    this.isSample = platform.timed_seconds < platform.predicted_seconds;
    this.start = 0;
    this.shown = this.length;
    this.rowHeight = Math.max(2, Math.min(30, Math.floor(420 / this.rows.length)));
    /** @type {HTMLCanvasElement} */
    this.canvas = byId("timeline");
    byId("timeline-legend").replaceChildren(...STATES.map(({ name, rgb }) =>
      element("span", [element("i", [], { style: { background: `rgb(${rgb})` } }), name])));
    this.listen();
  }

  get width() {
    return Math.max(1, this.canvas.clientWidth - Timeline.LEFT);
  }

  listen() {
    byId("zoom-in").onclick = () => this.zoom(1 / 3, 0.5);
    byId("zoom-out").onclick = () => this.zoom(3, 0.5);
    byId("zoom-all").onclick = () => this.show(0, this.length);
    this.canvas.onwheel = (event) => {
      // With nothing left to zoom out of, the page scrolls.
      if (event.deltaY < 0 || this.shown < this.length) {
        event.preventDefault();
        this.zoom(event.deltaY < 0 ? 0.8 : 1.25, (event.offsetX - Timeline.LEFT) / this.width);
      }
    };
    this.canvas.onpointermove = (event) => {
      if (event.buttons === 1) {
        this.show(this.start - this.shown * event.movementX / this.width, this.shown);
      }
    };
    showTooltips(this.canvas, (x, y) => this.describe(x - Timeline.LEFT, y));
  }

  /** @param {number} factor @param {number} fixed The place that stays, from 0 to 1. */
  zoom(factor, fixed) {
    const least = Timeline.FEWEST_SLICES * this.slice;
    const shown = Math.min(this.length, Math.max(least, this.shown * factor));
    this.show(this.start + fixed * (this.shown - shown), shown);
  }

  /** @param {number} start @param {number} shown */
  show(start, shown) {
    this.start = Math.max(0, Math.min(start, this.length - shown));
    this.shown = shown;
    this.draw();
  }

  /**
   * Each state's share of a column of pixels.
   * @param {number} row @param {number} x @param {number} width
   */
  sharesAt(row, x, width) {
    const cells = this.rows[row];
    const sliceAt = (pixel) => (this.start + this.shown * pixel / width) / this.slice;
    const first = Math.min(Math.floor(sliceAt(x)), cells.length / 2 - 1);
    const last = Math.min(Math.max(first + 1, Math.floor(sliceAt(x + 1))), cells.length / 2);
    let compute = 0;
    let communication = 0;
    for (let slice = first; slice < last; ++slice) {
      compute += cells[2 * slice];
      communication += cells[2 * slice + 1];
    }
    const whole = Timeline.STEPS * (last - first);
    return [compute / whole, communication / whole, (whole - compute - communication) / whole];
  }

  /** @param {number} x @param {number} y */
  describe(x, y) {
    const row = Math.floor(y / this.rowHeight);
    if (x < 0 || row < 0 || row >= this.rows.length || this.length === 0) {
      return null;
    }
    const shares = this.sharesAt(row, x, this.width);
    return [`${rowText(row)} at ${timeText(this.start + this.shown * x / this.width)}`,
      ...STATES.map(({ name }, state) => `${name}: ${Math.round(100 * shares[state])}%`)].join("\n");
  }

  /** A tall row stacks the shares, and a thin one mixes their colours. */
  picture() {
    const width = this.width;
    const bands = this.rowHeight >= 10 ? this.rowHeight - 1 : 1;
    const stride = bands > 1 ? this.rowHeight : 1;
    const image = new ImageData(width, stride * this.rows.length);
    const [computing, moving, waiting] = STATES.map(({ rgb }) => rgb);
    for (let row = 0; row < this.rows.length; ++row) {
      for (let x = 0; x < width; ++x) {
        const [compute, communication] = this.sharesAt(row, x, width);
        for (let band = 0; band < bands; ++band) {
          const first = Math.max(0, Math.min(1, compute * bands - band));
          const both = Math.max(0, Math.min(1, (compute + communication) * bands - band));
          const pixel = 4 * ((row * stride + bands - 1 - band) * width + x);
          for (let channel = 0; channel < 3; ++channel) {
            image.data[pixel + channel] = first * computing[channel] +
              (both - first) * moving[channel] + (1 - both) * waiting[channel];
          }
          image.data[pixel + 3] = 255;
        }
      }
    }
    const picture = Object.assign(document.createElement("canvas"), { width, height: image.height });
    picture.getContext("2d").putImageData(image, 0, 0);
    return picture;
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
    const [scale, unit] = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"]].find(
      ([least]) => this.start + this.shown >= least) ?? [1e-9, "ns"];
    for (let tick = Math.ceil(this.start / step); tick * step < this.start + this.shown; ++tick) {
      const x = Timeline.LEFT + (tick * step - this.start) / this.shown * this.width;
      context.fillRect(x, height, 1, 6);
      const text = `${Number((tick * step / scale).toPrecision(10))} ${unit}`;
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
    }
    byId("timeline-view").textContent =
      `Showing ${timeText(this.shown)} of ${timeText(this.length)}, in slices of ` +
      `${timeText(this.slice)}.` +
      (this.isSample ? " These are only the steps that were timed." : "") +
      (report.ranks_per_row > 1 ? ` A row is the mean of ${report.ranks_per_row} ranks.` : "");
  }
}
