// What all of Chart.js's charts share, and the stacked bars.

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.labels.boxWidth = 12;

function gridLines() {
  return { color: themeColour("line"), borderColor: themeColour("line") };
}

/**
 * The left and right keys go along a series, and the up and down keys to another.
 * @param {string} id
 * @param {object} configuration
 * @param {(series: number, index: number) => string} describe
 */
function drawChart(id, configuration, describe) {
  Chart.getChart(id)?.destroy();
  Chart.defaults.color = themeColour("faint");
  const chart = new Chart(id, configuration);
  const { datasets } = chart.data;
  let [series, index] = [0, 0];
  followKeys(chart.canvas, (across, down) => {
    const [along, other] = chart.options.indexAxis === "y" ? [down, across] : [across, -down];
    if (datasets.length === 0) {
      return null;
    }
    series = clamp(series + other, 0, datasets.length - 1);
    index = clamp(index + along, 0, datasets[series].data.length - 1);
    const { x, y } = chart.getDatasetMeta(series).data[index].getCenterPoint();
    return { at: [x, y], text: describe(series, index) };
  });
}

/**
 * Names often differ only at their ends.
 * @param {string} name @param {number} most
 */
function shortened(name, most) {
  const kept = Math.floor(most / 2);
  return name.length > most ? `${name.slice(0, kept - 1)}…${name.slice(-kept)}` : name;
}

/**
 * Along horizontal bars. A side with no bound runs to the edge, and has no cap.
 * @param {Chart} chart
 * @param {Range[]} ranges
 */
function drawWhiskers({ ctx, scales: { x, y } }, ranges) {
  ctx.save();
  ctx.fillStyle = themeColour("ink");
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
          grid: { ...gridLines(), display: false },
          ticks: {
            maxRotation: 0,
            autoSkipPadding: along === "x" ? 24 : 0,
            callback(bar) { return shortened(labels[bar], this.chart.width < 500 ? 16 : 36); },
          },
        },
        [along === "x" ? "y" : "x"]: {
          stacked: true,
          suggestedMax: Math.max(0, ...ranges.map(([, high]) => high)),
          grid: gridLines(),
          ticks: { callback: timeText, maxRotation: 0, autoSkipPadding: 12 },
        },
      },
    },
  }, (series, bar) => `${labels[bar]}\n${datasets[series].label}: ${timeText(datasets[series].data[bar])}`);
}
