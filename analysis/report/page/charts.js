// The charts that Chart.js draws.

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = FAINT;
Chart.defaults.borderColor = "#e9edf2";
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.labels.boxWidth = 12;

/** @param {string} id @param {object} configuration */
function drawChart(id, configuration) {
  Chart.getChart(id)?.destroy();
  new Chart(id, configuration);
}

/** @param {string} name */
function shortened(name) {
  return name.length > 32 ? `${name.slice(0, 31)}…` : name;
}

/**
 * Along horizontal bars. A side with no bound runs to the edge, and has no cap.
 * @param {Chart} chart
 * @param {Range[]} ranges
 */
function drawWhiskers({ ctx, scales: { x, y } }, ranges) {
  ctx.save();
  ctx.fillStyle = "#1c2733";
  ranges.forEach((range, bar) => {
    if (isPoint(range)) {
      return;
    }
    const middle = y.getPixelForValue(bar);
    const left = x.getPixelForValue(range[0] ?? 0);
    ctx.fillRect(left, middle - 1, x.getPixelForValue(range[1] ?? x.max) - left, 2);
    for (const side of range.filter((bound) => bound !== null)) {
      ctx.fillRect(x.getPixelForValue(side) - 1, middle - 6, 2, 12);
    }
  });
  ctx.restore();
}

/**
 * @param {string} id
 * @param {"x"|"y"} along The axis that the bars are lined up on.
 * @param {string[]} labels
 * @param {Times[]} bars
 * @param {Part[]} parts
 * @param {Range[]} [ranges] Of the bars, if they are lined up on y.
 */
function drawStackedBars(id, along, labels, bars, parts, ranges = []) {
  const datasets = parts.filter(({ key }) => bars.some((times) => times[key] > 0)).map((part) => ({
    label: part.name,
    backgroundColor: part.colour,
    data: bars.map((times) => times[part.key]),
    categoryPercentage: bars.length > 64 ? 1 : 0.8,
    barPercentage: 1,
  }));
  const label = (item) => `${item.dataset.label}: ${timeText(item.raw)}`;
  drawChart(id, {
    type: "bar",
    data: { labels, datasets },
    plugins: [{ id: "whiskers", afterDatasetsDraw: (chart) => drawWhiskers(chart, ranges) }],
    options: {
      indexAxis: along,
      interaction: { mode: "index", axis: along, intersect: false },
      plugins: { tooltip: { callbacks: { label } } },
      scales: {
        [along]: {
          stacked: true,
          grid: { display: false },
          ticks: { maxRotation: 0, autoSkipPadding: along === "x" ? 24 : 0 },
        },
        [along === "x" ? "y" : "x"]: {
          stacked: true,
          suggestedMax: Math.max(0, ...ranges.map(([, high]) => high)),
          ticks: { callback: timeText },
        },
      },
    },
  });
}

/** @typedef {{title: string, at: (platform: Platform, factor: number) => number,
 *             text: (value: number) => string}} Axis */

/** @type {Record<"latency"|"bandwidth", Axis>} */
const AXES = {
  latency: {
    title: "Latency between the farthest nodes",
    at: (platform, factor) => platform.latency_seconds * factor,
    text: timeText,
  },
  bandwidth: {
    title: "Link bandwidth",
    at: (platform, factor) => platform.bytes_per_second / factor,
    text: (rate) => withPrefix(rate, "B/s"),
  },
};

/**
 * Without the search's points beyond the last that matters.
 * @param {Curve} curve
 */
function pointsToShow(curve) {
  const found = curve.limits.filter((limit) => limit.found).map((limit) => limit.factor);
  return curve.points.filter(({ factor }) => factor <= Math.max(16, ...found));
}

/**
 * A bar through each point for its predicted range. A side with no bound runs to the edge.
 * @param {Chart} chart
 */
function drawRanges({ ctx, data, scales: { x, y } }) {
  ctx.save();
  ctx.globalAlpha = 0.3;
  for (const { data: points, borderColor } of data.datasets) {
    ctx.fillStyle = borderColor;
    for (const { x: at, range: [low, high] } of points) {
      const top = y.getPixelForValue(high ?? y.max);
      ctx.fillRect(x.getPixelForValue(at) - 2, top, 4, y.getPixelForValue(low ?? 0) - top);
    }
  }
  ctx.restore();
}

/**
 * A line for each platform, of time against a logarithmic axis.
 * @param {string} id
 * @param {Pick<Axis, "title"|"text">} axis
 * @param {(platform: Platform) => {x: number, y: number, range: Range, isOwn: boolean}[]} pointsOf
 * @param {(scale: object) => void} chooseTicks
 */
function drawLines(id, axis, pointsOf, chooseTicks) {
  const datasets = report.platforms.map((platform, index) => {
    const points = pointsOf(platform);
    const colour = PLATFORM_COLOURS[index % PLATFORM_COLOURS.length];
    return {
      label: shortened(platform.name),
      data: points,
      pointRadius: points.map(({ isOwn }) => (isOwn ? 6 : 2)),
      borderColor: colour,
      backgroundColor: colour,
      borderWidth: 2,
      borderDash: index < PLATFORM_COLOURS.length ? [] : [6, 4],
      showLine: true,
    };
  });
  const label = ({ dataset, raw }) =>
    `${dataset.label}: ${rangeText(raw.range)} at ${axis.text(raw.x)}`;
  drawChart(id, {
    type: "scatter",
    data: { datasets },
    plugins: [{ id: "ranges", beforeDatasetsDraw: drawRanges }],
    options: {
      interaction: { mode: "nearest", intersect: false },
      plugins: { legend: { display: datasets.length > 1 }, tooltip: { callbacks: { label } } },
      scales: {
        x: {
          type: "logarithmic",
          title: { display: true, text: axis.title },
          ticks: { callback: axis.text, maxRotation: 0 },
          afterBuildTicks: chooseTicks,
        },
        y: {
          beginAtZero: true,
          suggestedMax: Math.max(...datasets.flatMap(({ data }) => data.map(({ range }) => range[1]))),
          title: { display: true, text: "Predicted time" },
          ticks: { callback: timeText },
        },
      },
    },
  });
}

function drawScaling() {
  const sizes = report.platforms[0].scaling.map(({ ranks }) => ranks);
  const text = (ranks) => counted(ranks, "rank");
  byId("scaling").hidden = false;
  drawLines("scaling-chart", { title: "Size of the job", text },
    ({ scaling }) => scaling.map(({ ranks, seconds, range }) =>
      ({ x: ranks, y: seconds, range, isOwn: ranks === report.ranks })),
    (scale) => { scale.ticks = sizes.map((value) => ({ value })); });
  fillTable("scaling-table", ["Platform", ...sizes.map(text)],
    report.platforms.map(({ name, scaling }) => [name, ...scaling.map(({ range }) => rangeText(range))]));
}

/** @param {"latency"|"bandwidth"} name */
function drawCurves(name) {
  const axis = AXES[name];
  const keepRoundTicks = (scale) => {
    const digits = scale.max / scale.min > 1000 ? "1" : "13";
    scale.ticks = scale.ticks.filter(({ value }) =>
      new RegExp(`^[${digits}]\\.00e`).test(value.toExponential(2)));
  };
  drawLines(`${name}-chart`, axis,
    (platform) => pointsToShow(platform[name]).map(({ factor, seconds, range }) =>
      ({ x: axis.at(platform, factor), y: seconds, range, isOwn: factor === 1 })),
    keepRoundTicks);
  fillTable(`${name}-limits`,
    [name === "latency" ? "Highest latency" : "Lowest bandwidth", "Now",
      ...report.platforms[0][name].limits.map(({ percent }) => `For +${percent}%`)],
    report.platforms.map((platform) => [platform.name, axis.text(axis.at(platform, 1)),
      ...platform[name].limits.map(({ found, supported, factor }) => {
        if (!platform.uses_network) {
          return "links unused";
        }
        const otherwise = supported ? "no limit" : "unknown";
        return found ? axis.text(axis.at(platform, factor)) : otherwise;
      })]));
}
