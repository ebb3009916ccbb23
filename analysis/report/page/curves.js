// Lines of the predicted time against latency, bandwidth and ranks.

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
 * A labelled line through each tolerance of the chosen platform.
 * @param {Chart} chart
 */
function drawTolerances(chart) {
  const { ctx, chartArea } = chart;
  const series = report.platforms.indexOf(chosen);
  const points = chart.isDatasetVisible(series) ? chart.data.datasets[series].data : [];
  const marks = points.filter(({ tolerance }) => tolerance)
    .map(({ x, tolerance }) => ({ x: chart.scales.x.getPixelForValue(x), tolerance }));
  // The marks are often close, so their labels go in steps, from the corner with room.
  const side = marks.some(({ x }) => x > (chartArea.left + chartArea.right) / 2 + 60) ? -1 : 1;
  const isHigh = points.some(({ y, tolerance }) => tolerance && y > chart.scales.y.max / 2);
  const [from, to, step] = isHigh ? [chartArea.bottom, chartArea.top, -14] : [chartArea.top, chartArea.bottom, 14];
  ctx.save();
  ctx.fillStyle = ctx.strokeStyle = themeColour("ink");
  ctx.textAlign = side > 0 ? "left" : "right";
  ctx.textBaseline = isHigh ? "bottom" : "top";
  ctx.setLineDash([2, 3]);
  marks.sort((one, other) => side * (one.x - other.x)).forEach(({ x, tolerance }, place) => {
    const y = from + step * (place + 0.2);
    ctx.beginPath();
    ctx.moveTo(x, y);
    ctx.lineTo(x, to);
    ctx.stroke();
    ctx.fillText(tolerance, x + 3 * side, y);
  });
  ctx.restore();
}

/**
 * The nearest point of the line under the pointer, since the nearest of all may be another line's.
 * Lines that lie on each other are all named.
 * @param {Chart} chart @param {{x: number, y: number}} pointer
 */
function nearestOnLine(chart, pointer) {
  const lines = chart.getSortedVisibleDatasetMetas().map(({ data, index: datasetIndex }) => {
    const gaps = data.map(({ x, y }) => Math.hypot(x - pointer.x, y - pointer.y));
    const index = gaps.indexOf(Math.min(...gaps));
    const distance = distanceToLine([pointer.x, pointer.y], data.map(({ x, y }) => [x, y]));
    return { datasetIndex, index, distance };
  });
  const least = Math.min(...lines.map(({ distance }) => distance));
  return lines.filter(({ distance }) => distance <= least + 1);
}

/**
 * A line for each platform, of time against a logarithmic axis.
 * @param {string} id
 * @param {Pick<Axis, "title"|"text">} axis
 * @param {(platform: Platform) =>
 *     {x: number, y: number, range: Range, isOwn: boolean, tolerance?: string}[]} pointsOf
 * @param {(scale: object) => void} chooseTicks
 */
function drawLines(id, axis, pointsOf, chooseTicks) {
  const datasets = report.platforms.map((platform, index) => {
    const points = pointsOf(platform);
    const colour = PLATFORM_COLOURS[index % PLATFORM_COLOURS.length];
    return {
      label: shortened(platform.name, 36),
      data: points,
      pointStyle: points.map(({ isOwn, tolerance }) => (tolerance && !isOwn ? "triangle" : "circle")),
      pointRadius: points.map(({ isOwn, tolerance }) => (isOwn ? 6 : 1.5 + (tolerance ? 3 : 0))),
      pointHoverRadius: 7,
      borderColor: colour,
      backgroundColor: colour,
      borderWidth: 2,
      borderDash: index < PLATFORM_COLOURS.length ? [] : [6, 4],
      showLine: true,
    };
  });
  const describe = (series, index) => {
    const { x, range, tolerance } = datasets[series].data[index];
    return `${report.platforms[series].name}: ${rangeText(range)} at ${axis.text(x)}` +
      (tolerance ? `, the limit for ${tolerance}` : "");
  };
  drawChart(id, {
    type: "scatter",
    data: { datasets },
    plugins: [{ id: "marks", beforeDatasetsDraw: drawRanges, afterDatasetsDraw: drawTolerances }],
    options: {
      events: ["click"], // for the legend
      plugins: { legend: { display: datasets.length > 1 }, tooltip: { enabled: false } },
      scales: {
        x: {
          type: "logarithmic",
          title: { display: true, text: axis.title },
          grid: gridLines(),
          ticks: { callback: axis.text, maxRotation: 0, autoSkipPadding: 12, major: { enabled: false } },
          afterBuildTicks: chooseTicks,
        },
        y: {
          beginAtZero: true,
          suggestedMax: Math.max(...datasets.flatMap(({ data }) => data.map(({ range }) => range[1]))),
          title: { display: true, text: "Predicted time" },
          grid: gridLines(),
          ticks: { callback: timeText },
        },
      },
    },
  }, describe);
  const chart = Chart.getChart(id);
  followPointer(chart.canvas, (x, y) => {
    const found = chart.isPointInArea({ x, y }) ? nearestOnLine(chart, { x, y }) : [];
    chart.setActiveElements(found);
    chart.render();
    return found.map(({ datasetIndex, index }) => describe(datasetIndex, index)).join("\n");
  });
}

function drawScaling() {
  const sizes = report.platforms[0].scaling.map(({ ranks }) => ranks);
  const text = (ranks) => counted(ranks, "rank");
  byId("scaling").hidden = sizes.length === 0;
  if (sizes.length === 0) {
    return;
  }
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
  const toleranceAt = (curve, factor) => curve.limits
    .filter((limit) => limit.found && limit.factor === factor)
    .map(({ percent }) => `+${percent}%`).join(", ");
  drawLines(`${name}-chart`, axis,
    (platform) => pointsToShow(platform[name]).map(({ factor, seconds, range }) => ({
      x: axis.at(platform, factor), y: seconds, range, isOwn: factor === 1,
      tolerance: toleranceAt(platform[name], factor),
    })),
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
