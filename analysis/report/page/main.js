// Fills in the page, and again when another platform is chosen.

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function showVerdict() {
  const { overrides, conclusion } = report.platforms[0];
  const { headline, sentences } = report.comparison ?? conclusion;
  document.title = `${report.trace}: vtime report`;
  byId("run").textContent = [report.trace, counted(report.ranks, "rank"),
    `compute=${report.compute}`, overrides].filter(Boolean).join(" · ");
  byId("headline").textContent = headline;
  byId("verdict").append(...sentences.map((sentence) => element("div", [sentence])));
  const caveats = new Map(report.platforms.flatMap((platform) => platform.caveats)
    .map((caveat) => [caveat.split(". ")[0], caveat]));
  byId("caveats").hidden = caveats.size === 0;
  byId("caveats").append(...[...caveats.values()].map((caveat) =>
    element("li", [`Caveat: ${caveat}`])));
  byId("footer").textContent =
    `Made by vtime ${report.vtime}. All times are predictions for modelled machines.`;
}

function showComparison() {
  const { platforms } = report;
  const ranges = platforms.map((platform) => platform.predicted_range);
  byId("comparison").hidden = byId("platforms").hidden = byId("platform-verdict").hidden = false;
  byId("comparison-chart").parentNode.style.height = `${70 + 36 * platforms.length}px`;
  drawStackedBars("comparison-chart", "y", platforms.map(({ name }) => shortened(name)),
    platforms.map((platform) => platform.critical_path), COSTS, ranges);
  fillTable("comparison-table",
    ["Platform", "Nodes", "Latency", "Link bandwidth", "Predicted", "Against the best", "Place",
      "Parallel efficiency", "Bound by"],
    platforms.map((platform) => [
      platform.name, platform.nodes.toLocaleString("en"), timeText(platform.latency_seconds),
      withPrefix(platform.bytes_per_second, "B/s"), rangeText(platform.predicted_range),
      platform.vs_best_text.replace("x", "×") || "–", platform.place_text,
      percentText(platform.efficiency.parallel), platform.bottleneck]));
  byId("comparison-note").hidden = ranges.every(isPoint);
  byId("platforms").append(...platforms.map((platform) =>
    Object.assign(element("button", [platform.name]), { onclick: () => showPlatform(platform) })));
}

function showTrust() {
  const { platforms, comparison, assumptions } = report;
  const isUntested = comparison && !assumptions && platforms.some((each) => each.assumed_rows.length);
  const [answer = "", ...details] = isUntested
    ? ["The order may rest on assumed figures, which were not varied."]
    : assumptions?.sentences ?? [];
  byId("order-answer").textContent = answer;
  byId("order-answer").hidden = answer === "";
  byId("order-details").hidden = details.length === 0;
  byId("order-details").append(...details.map((sentence) =>
    element("li", [sentence], { className: sentence.startsWith(" ") ? "further" : "" })));
  fillTable("known-errors", ["Platform", "Known error"],
    platforms.map(({ name, accuracy }) => [name, accuracy || "none is stated"]));
  byId("known-errors").hidden = platforms.every(({ accuracy }) => accuracy === "");
  byId("trust").hidden = byId("order-answer").hidden && byId("known-errors").hidden;
}

/** @param {Platform} platform */
function showCriticalPath({ conclusion, critical_path: path, predicted_seconds: whole }) {
  byId("platform-verdict").textContent = [conclusion.headline, ...conclusion.sentences].join(" ");
  byId("path-bar").replaceChildren(...COSTS.map(({ key, colour }) =>
    element("div", [], { style: { background: colour, width: `${100 * path[key] / whole}%` } })));
  byId("path-parts").replaceChildren(...COSTS.map(({ key, name, colour, meaning }) =>
    tile(name, percentText(path[key] / whole), `${timeText(path[key])} · ${meaning}`, colour)));
}

/** @param {Platform} platform */
function showRanks({ efficiency, rows, mean, categories }) {
  byId("efficiencies").replaceChildren(...EFFICIENCIES.map(({ key, name, meaning }) =>
    tile(name, percentText(efficiency[key]), meaning,
      efficiency[key] !== null && efficiency[key] < 0.8 ? "#d1495b" : "")));
  drawStackedBars("ranks-chart", "x", rows.map((_, row) => rowText(row)), rows, ACTIVITIES);
  const parts = ACTIVITIES.filter(({ key }) => mean[key] > 0);
  fillTable("categories", ["The mean rank", ...parts.map(({ name }) => name)],
    [{ name: "In the whole run", times: mean }, ...categories].map(({ name, times }) =>
      [name, ...parts.map(({ key }) => timeText(times[key]))]));
}

/** @param {Platform} platform */
function showPlatform(platform) {
  [...byId("platforms").children].forEach((button, index) =>
    button.setAttribute("aria-pressed", report.platforms[index] === platform));
  showCriticalPath(platform);
  showRanks(platform);
  fillTable("links", ["Link", "Bandwidth", "Carried", "Use"],
    platform.busiest_links.map((link) => [link.name, withPrefix(link.bytes_per_second, "B/s"),
      withPrefix(link.bytes, "B"), percentText(link.use)]));
  byId("assumed").hidden = platform.assumed_rows.length === 0;
  fillTable("assumed-table", ["Key", "Value", "Range", "Reason"], platform.assumed_rows);
  const timeline = new Timeline(platform);
  const drawCanvases = () => {
    timeline.draw();
    drawMatrix();
    drawNetwork(platform.network);
  };
  window.onresize = drawCanvases;
  drawCanvases();
}

showVerdict();
if (report.comparison) {
  showComparison();
}
showTrust();
if (report.platforms[0].scaling.length > 0) {
  drawScaling();
}
drawCurves("latency");
drawCurves("bandwidth");
byId("matrix-measure").onchange = drawMatrix;
showPlatform(report.platforms.reduce((best, platform) =>
  (platform.predicted_seconds < best.predicted_seconds ? platform : best)));
document.body.dataset.state = "drawn";
