// Fills in the page, and again when another trace or platform is chosen.

const timeline = new Timeline();

/** @param {Platform} platform */
function showCriticalPath({ conclusion, critical_path: path, predicted_seconds: whole }) {
  byId("platform-verdict").textContent = [conclusion.headline, ...conclusion.sentences].join(" ");
  byId("path-bar").replaceChildren(...COSTS.map(({ key, colour }) =>
    element("div", [], { style: { background: colour, width: `${100 * path[key] / whole}%` } })));
  byId("path-parts").replaceChildren(...COSTS.map(({ key, name, colour, meaning }) =>
    tile(name, percentText(path[key] / whole), `${timeText(path[key])} · ${meaning}`, colour)));
}

/** @param {Platform} platform */
function worstRanks({ most, mean }) {
  const deeds = {
    compute_seconds: "computes the longest",
    late_sender_seconds: "waits the longest for late senders",
    late_receiver_seconds: "waits the longest for late receivers",
    collective_wait_seconds: "waits the longest in collectives",
    lock_wait_seconds: "waits the longest for locks",
  };
  return Object.entries(deeds).filter(([key]) => most[key].seconds > 1.001 * mean[key]).map(([key, deed]) =>
    `Rank ${most[key].rank} ${deed}: ${timeText(most[key].seconds)}, against a mean of ${timeText(mean[key])}.`);
}

/** @param {Platform} platform */
function showRanks(platform) {
  const { efficiency, rows, mean, categories } = platform;
  byId("efficiencies").replaceChildren(...EFFICIENCIES.map(({ key, name, loss }) => {
    const kept = efficiency[key];
    const note = kept === null ? "not known" : `${percentText(Math.max(0, 1 - kept))} is lost ${loss}`;
    return tile(name, percentText(kept), note, kept !== null && kept < 0.8 ? "#d1495b" : "");
  }));
  fillList("worst-ranks", "li", worstRanks(platform));
  drawStackedBars("ranks-chart", "x", rows.map((_, row) => rowText(row)), rows, ACTIVITIES);
  const parts = ACTIVITIES.filter(({ key }) => mean[key] > 0);
  fillTable("categories", ["The mean rank", ...parts.map(({ name }) => name)],
    [{ name: "In the whole run", times: mean }, ...categories].map(({ name, times }) =>
      [name, ...parts.map(({ key }) => timeText(times[key]))]));
}

/** @param {Platform} platform */
function showLinks({ busiest_links: links }) {
  byId("busiest-link").textContent = links.length === 0 ? "No link carries any bytes."
    : `The busiest link is “${links[0].name}”, which is ${percentText(links[0].use)} busy.`;
  byId("links").hidden = links.length === 0;
  fillTable("links", ["Link", "Bandwidth", "Carried", "Use"],
    links.map((link) => [link.name, withPrefix(link.bytes_per_second, "B/s"),
      withPrefix(link.bytes, "B"), percentText(link.use)]));
}

/** @param {Platform} platform */
function showFigures({ name, assumed_rows: assumed, figure_rows: figures }) {
  byId("figures-title").textContent = `The figures used for ${name}`;
  byId("assumed").hidden = assumed.length === 0;
  fillTable("assumed-table", ["Key", "Value", "Range", "Reason"], assumed);
  fillTable("figures-table", ["Key", "Value", "Source"],
    figures.map(([key, value, source]) => [key, value.replace(/^([\d.]+)us$/, "$1µs"), source]));
}

function drawCanvases() {
  hideTooltip();
  timeline.draw();
  drawMatrix();
  drawNetwork(chosen.network);
}

/** @param {number} index */
function showPlatform(index) {
  chosen = report.platforms[index];
  pressButton("platforms", index);
  showCriticalPath(chosen);
  drawCurves("latency");
  drawCurves("bandwidth");
  showRanks(chosen);
  showLinks(chosen);
  showFigures(chosen);
  timeline.load(chosen);
  drawCanvases();
}

/** @param {number} index */
function showTrace(index) {
  const platform = report.platforms.indexOf(chosen);
  if (report !== page.traces[index]) {
    timeline.view = { start: 0, shown: 1 };
  }
  report = page.traces[index];
  chosen = report.platforms[platform];
  pressButton("traces", index);
  showTraceVerdict();
  if (report.comparison) {
    showComparison();
  }
  showTrust();
  drawScaling();
  showPlatform(platform);
}

const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/**
 * A canvas follows no style sheet, so all is drawn again. A browser lays out its paper only after
 * "beforeprint", so the page then takes a width that any paper has.
 * @param {"light"|"dark"|"paper"} medium
 */
function drawFor(medium = darkScheme.matches ? "dark" : "light") {
  document.documentElement.dataset.theme = medium === "dark" ? "dark" : "light";
  document.documentElement.classList.toggle("paper", medium === "paper");
  byId("all-figures").open ||= medium === "paper";
  showTrace(page.traces.indexOf(report));
}

showHeader();
if (page.workload) {
  showWorkload(page.workload);
}
fillButtons("traces", page.traces.map(({ trace }) => trace), showTrace);
fillButtons("platforms", report.platforms.map(({ name }) => name), showPlatform);
chosen = report.platforms.reduce((best, platform) =>
  (platform.predicted_seconds < best.predicted_seconds ? platform : best));
drawFor();
byId("matrix-measure").onchange = drawMatrix;
window.onresize = drawCanvases;
window.onbeforeprint = () => drawFor("paper");
window.onafterprint = darkScheme.onchange = () => drawFor();
document.body.dataset.state = "drawn";
