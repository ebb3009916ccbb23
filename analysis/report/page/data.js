// What analysis/json.cpp writes into the page, and the names and colours of its parts.

/**
 * @typedef {Record<string, number>} Times By a Part's key.
 * @typedef {{headline: string, sentences: string[]}} Conclusion
 * @typedef {{percent: number, found: boolean, supported: boolean, factor: number}} Limit
 * @typedef {[low: ?number, high: ?number]} Range In seconds; null where there is no bound.
 * @typedef {{points: {factor: number, seconds: number, range: Range}[], limits: Limit[]}} Curve
 * @typedef {{name: string, bytes: number, bytes_per_second: number, use: number}} BusyLink
 * @typedef {{place_text: string, vs_best_text: string}} Standing
 * @typedef {[start: number, end: number, rank: number]} Stay Of the critical path, in seconds.
 *
 * @typedef {object} Network
 * @property {string} description
 * @property {number} ports They are the first vertices.
 * @property {number} cable_count
 * @property {[x: number, y: number, name: string][]} vertices None, if there are too many.
 * @property {[first: number, second: number, along: number, back: number][]} cables
 *     With their use each way, in millionths.
 *
 * @typedef {object} Platform
 * @property {string} name
 * @property {string} overrides
 * @property {number} nodes
 * @property {number} predicted_seconds
 * @property {Range} predicted_range
 * @property {string} place_text
 * @property {string} vs_best_text
 * @property {boolean} uses_network Whether any message leaves its node.
 * @property {string} accuracy Its known error; empty if it states none.
 * @property {[key: string, value: string, range: string, reason: string][]} assumed_rows
 * @property {number} latency_seconds Between the farthest nodes.
 * @property {number} bytes_per_second
 * @property {[key: string, value: string, source: string][]} figure_rows
 * @property {string} limit What it is bound by, in the words of its headline.
 * @property {boolean} measured_once Whether compute time is from a single recording.
 * @property {string[]} caveats
 * @property {Conclusion} conclusion
 * @property {Times} critical_path
 * @property {Record<string, ?number>} efficiency
 * @property {Curve} latency
 * @property {Curve} bandwidth
 * @property {{ranks: number, seconds: number, range: Range}[]} scaling Of an extrapolated trace.
 * @property {Times} mean
 * @property {Times[]} rows
 * @property {Record<string, {rank: number, seconds: number}>} most Of any rank, by a Part's key.
 * @property {{name: string, times: Times}[]} categories
 * @property {number} timed_seconds Less than predicted, if only a sample of the steps was timed.
 * @property {number} slice_seconds
 * @property {string[]} timeline By row; see ActivityRaster.
 * @property {string[]} sites That the timeline refers to.
 * @property {Stay[]} trail
 * @property {number} matrix Its place in the report's matrices.
 * @property {BusyLink[]} busiest_links
 * @property {Network} network
 *
 * @typedef {object} Report On one trace.
 * @property {string} trace
 * @property {number} share Of the workload.
 * @property {string} origin
 * @property {string} command That was recorded; may be empty.
 * @property {number} runs That were merged into it, if any.
 * @property {string} compute
 * @property {number} ranks
 * @property {number} ranks_per_row
 * @property {?Conclusion} comparison
 * @property {?{sentences: string[]}} assumptions The first is the answer, and one that starts with
 *     a blank goes on from the one before. Null if they were not varied.
 * @property {Record<string, number[]>[]} matrices Bytes and messages, row by row.
 * @property {Platform[]} platforms
 *
 * @typedef {object} Workload Its lists are by platform.
 * @property {Conclusion} conclusion
 * @property {Standing[]} by_time
 * @property {number[]} prices May be empty.
 * @property {Standing[]} [by_cost]
 *
 * @typedef {{key: string, name: string, colour: string, meaning?: string}} Part
 */

/** The terminal's "us" becomes "µs", except in what the user has named. */
function withMicro(key, value) {
  const isProse = typeof value === "string" && !["name", "trace", "command", "overrides"].includes(key);
  return isProse ? value.replace(/(\d) us\b/g, "$1 µs") : value;
}

/** @type {{vtime: string, traces: Report[], workload: ?Workload}} */
const page = JSON.parse(document.getElementById("data").textContent, withMicro);

// The trace and the platform that are shown.
let report = page.traces[0];
let chosen = report.platforms[0];

/** @type {Part[]} */
const COSTS = [
  { key: "compute_seconds", name: "Compute", colour: "#3a9b82", meaning: "outside MPI" },
  { key: "latency_seconds", name: "Latency", colour: "#e8a020", meaning: "travel time" },
  { key: "bandwidth_seconds", name: "Bandwidth", colour: "#2f6fbf", meaning: "bytes at full rate" },
  { key: "contention_seconds", name: "Contention", colour: "#d1495b", meaning: "sharing links" },
  { key: "overhead_seconds", name: "Overhead", colour: "#8d6cb8", meaning: "MPI's own work" },
];

/** @type {Part[]} */
const ACTIVITIES = [
  { key: "compute_seconds", name: "Compute", colour: "#3a9b82" },
  { key: "overhead_seconds", name: "Overhead", colour: "#8d6cb8" },
  { key: "transfer_seconds", name: "Transfer", colour: "#2f6fbf" },
  { key: "late_sender_seconds", name: "Late sender", colour: "#f3cd74" },
  { key: "late_receiver_seconds", name: "Late receiver", colour: "#e58a4e" },
  { key: "collective_wait_seconds", name: "Collective wait", colour: "#a9b4c0" },
  { key: "lock_wait_seconds", name: "Lock wait", colour: "#96704a" },
];

const WAITS = ACTIVITIES.slice(3);

const EFFICIENCIES = [
  { key: "parallel", name: "Parallel efficiency", loss: "in all" },
  { key: "load_balance", name: "Load balance", loss: "to uneven work" },
  { key: "serialisation", name: "Serialisation efficiency", loss: "to ranks taking turns" },
  { key: "transfer", name: "Transfer efficiency", loss: "to messages on their way" },
];

const PLATFORM_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888"];

/**
 * To three digits.
 * @param {number} value
 * @param {[scale: number, unit: string][]} units Largest first.
 */
function withUnit(value, units) {
  const rounded = Number(value.toPrecision(3));
  const [scale, unit] = units.find(([least]) => rounded >= least) ?? units.at(-1);
  return value === 0 ? "0" : `${Number((rounded / scale).toPrecision(3))} ${unit}`.trim();
}

/** @param {number} value @param {string} unit */
function withPrefix(value, unit) {
  return withUnit(value, ["P", "T", "G", "M", "k", ""].map(
    (prefix, index) => [1000 ** (5 - index), prefix + unit]));
}

/** @param {number} seconds */
function timeText(seconds) {
  return withUnit(seconds, [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"], [1e-12, "ps"]]);
}

/** @param {Range} range */
function isPoint([low, high]) {
  return low !== null && low === high;
}

/** @param {Range} range */
function rangeText([low, high]) {
  if (low === null || high === null) {
    const bound = low === null ? `at most ${timeText(high ?? 0)}` : `at least ${timeText(low)}`;
    return low === high ? "unknown" : bound;
  }
  return timeText(low) === timeText(high) ? timeText(low) : `${timeText(low)} to ${timeText(high)}`;
}

/** @param {?number} share */
function percentText(share) {
  if (share === null || !Number.isFinite(share)) {
    return "–";
  }
  const percent = 100 * share;
  if (percent > 0 && percent < 0.05) {
    return "<0.1%";
  }
  const needsDecimal = (percent > 0 && percent < 9.95) || (percent >= 99.5 && percent < 99.95);
  return `${percent.toFixed(needsDecimal ? 1 : 0)}%`;
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Standing} standing */
function ratioText({ vs_best_text: text }) {
  return text.replace("x", "×") || "–";
}

/** @param {number} row */
function rowText(row) {
  const first = row * report.ranks_per_row;
  const last = Math.min(first + report.ranks_per_row, report.ranks) - 1;
  return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
}
