// The top of the page: which platform wins, and how far to trust that.

/** @param {Report} trace */
function conclusionOf({ comparison, platforms }) {
  return comparison ?? platforms[0].conclusion;
}

/** @param {Report} trace */
function runText({ trace, ranks, compute, platforms: [first, ...others] }) {
  const isShared = others.every(({ overrides }) => overrides === first.overrides);
  return [trace, counted(ranks, "rank"), `compute=${compute}`, isShared && first.overrides]
    .filter(Boolean).join(" · ");
}

function showHeader() {
  const { traces, workload } = page;
  const names = traces.map(({ trace }) => trace).join(", ");
  const { headline, sentences } = workload?.conclusion ?? (traces.length === 1 ? conclusionOf(report) : {
    headline: `${traces.length} traces on ${chosen.name}.`,
    sentences: traces.map((each) => `${each.trace}: ${conclusionOf(each).headline}`),
  });
  document.title = `${names}: vtime report`;
  byId("run").textContent = traces.length === 1 ? runText(report) : names;
  byId("headline").textContent = headline;
  fillList("verdict", "div", sentences);
  byId("footer").textContent =
    `Made by vtime ${page.vtime}. All times are predictions for modelled machines.`;
}

/** @param {Workload} workload */
function showWorkload({ by_time: byTime, by_cost: byCost, prices }) {
  const { traces } = page;
  const isMixed = traces.length > 1;
  byId("workload").hidden = false;
  byId("workload-title").textContent = isMixed ? "The whole workload" : "For the price";
  byId("weights-note").hidden = !isMixed;
  byId("prices-note").hidden = !byCost;
  fillTable("workload-table",
    ["Platform", ...traces.map(({ trace, share }) => (isMixed ? `${trace} (${percentText(share)})` : "Predicted")),
      "Time against the best", "Place",
      ...(byCost ? ["Price", "Cost against the best", "Place by cost"] : [])],
    report.platforms.map(({ name }, index) => [
      name, ...traces.map(({ platforms }) => rangeText(platforms[index].predicted_range)),
      ratioText(byTime[index]), byTime[index].place_text,
      ...(byCost ? [prices[index].toLocaleString("en", { maximumSignificantDigits: 15 }),
        ratioText(byCost[index]), byCost[index].place_text] : [])]));
}

function showTraceVerdict() {
  const { headline, sentences } = conclusionOf(report);
  byId("trace-verdict").hidden = page.traces.length === 1;
  byId("trace-run").textContent = runText(report);
  byId("trace-headline").textContent = headline;
  fillList("trace-sentences", "div", sentences);
  const caveats = new Map(report.platforms.flatMap((platform) => platform.caveats)
    .map((caveat) => [caveat.split(". ")[0], caveat]));
  fillList("caveats", "li", [...caveats.values()].map((caveat) => `Caveat: ${caveat}`));
}

function showComparison() {
  const { platforms } = report;
  const ranges = platforms.map((platform) => platform.predicted_range);
  byId("comparison").hidden = byId("platform-verdict").hidden = false;
  byId("comparison-chart").parentNode.style.height = `${90 + 36 * platforms.length}px`;
  drawStackedBars("comparison-chart", "y", platforms.map(({ name }) => name),
    platforms.map((platform) => platform.critical_path), COSTS, ranges);
  fillTable("comparison-table",
    ["Platform", "Nodes", "Latency", "Link bandwidth", "Predicted", "Against the best", "Place",
      "Parallel efficiency", "Bound by"],
    platforms.map((platform) => [
      platform.name, platform.nodes.toLocaleString("en"), timeText(platform.latency_seconds),
      withPrefix(platform.bytes_per_second, "B/s"), rangeText(platform.predicted_range),
      ratioText(platform), platform.place_text, percentText(platform.efficiency.parallel),
      platform.limit]));
  byId("comparison-note").hidden = ranges.every(isPoint);
}

/** Where the times between MPI calls are from. */
function computeText() {
  if (report.compute === "off") {
    return "Computation is left out (compute=off), so these are the times of communication alone.";
  }
  if (report.origin === "simgrid") {
    return "Compute time is the trace's count of operations, at the platform's node.flops.";
  }
  return "Compute time was measured on the host that recorded the trace" +
    (report.runs > 1 ? `, in ${report.runs} runs.` : ".") +
    (report.origin === "extrapolated" ? " It is extrapolated from fewer ranks." : "") +
    (report.platforms[0].measured_once ? " It is from one run, and so includes that host's noise." : "");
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
  byId("order-details").replaceChildren(...details.map((sentence) =>
    element("li", [sentence], { className: sentence.startsWith(" ") ? "further" : "" })));
  byId("recorded").hidden = report.command === "";
  byId("command").textContent = report.command;
  byId("compute-source").textContent = computeText();
  fillTable("known-errors", ["Platform", "Known error", "Assumed values"],
    platforms.map(({ name, accuracy, assumed_rows: assumed }) =>
      [name, accuracy || "none is stated", String(assumed.length || "none")]));
}
