// The communication matrix, and the network coloured by use.

function drawMatrix() {
  const margin = 56;
  const measure = byId("matrix-measure").value;
  const cells = report.matrix[measure];
  const rows = Math.round(Math.sqrt(cells.length));
  const canvas = byId("matrix");
  const side = Math.min(canvas.clientWidth - margin, 440);
  const cell = side / rows;
  const context = freshContext(canvas, side + 40);
  const every = 2 ** Math.max(0, Math.ceil(Math.log2(36 / cell)));
  for (let row = 0; row < rows; row += every) {
    const label = String(row * report.ranks_per_row);
    context.textAlign = "right";
    context.fillText(label, margin - 6, Math.max(6, (row + 0.5) * cell));
    context.textAlign = "center";
    context.fillText(label, margin + (row + 0.5) * cell, side + 12);
  }
  context.fillText("receiving rank", margin + side / 2, side + 31);
  context.save();
  context.rotate(-Math.PI / 2);
  context.fillText("sending rank", -side / 2, 7);
  context.restore();
  context.fillStyle = "#f6f8fa";
  context.fillRect(margin, 0, side, side);

  const most = cells.reduce((high, value) => Math.max(high, value), 0);
  const least = cells.reduce((low, value) => (value > 0 ? Math.min(low, value) : low), most);
  const edge = (row) => Math.round(row * cell);
  cells.forEach((value, index) => {
    if (value > 0) {
      const [from, to] = [Math.floor(index / rows), index % rows];
      context.fillStyle = heatColour(
        most > least ? Math.log(value / least) / Math.log(most / least) : 0.5);
      context.fillRect(margin + edge(to), edge(from), edge(to + 1) - edge(to),
        edge(from + 1) - edge(from));
    }
  });
  const text = (value) => withPrefix(value, measure === "bytes" ? "B" : "");
  fillScale("matrix-scale", text(least), text(most));
  byId("matrix-note").textContent = "The scale is logarithmic. Collectives count by their messages" +
    (report.platforms.length > 1 ? `, on ${report.platforms[0].name}.` : ".") +
    (report.ranks_per_row > 1 ? ` Ranks are in groups of ${report.ranks_per_row}.` : "");
  showTooltips(canvas, (x, y) => {
    const [from, to] = [Math.floor(y / cell), Math.floor((x - margin) / cell)];
    const index = from * rows + to;
    return Math.min(from, to) < 0 || Math.max(from, to) >= rows ? null
      : `${rowText(from)} to ${rowText(to)}\n${withPrefix(report.matrix.bytes[index], "B")} in ` +
        `${report.matrix.messages[index].toLocaleString("en")} messages`;
  });
}

/**
 * Fits the vertices to the canvas.
 * @param {Network} network @param {number} width
 */
function placeVertices(network, width) {
  const margin = 28;
  const xs = network.vertices.map(([x]) => x);
  const ys = network.vertices.map(([, y]) => y);
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  const [across, down] = [Math.max(...xs) - left, Math.max(...ys) - top];
  const scale = Math.min((width - 2 * margin) / (across || 1), 640 / (down || 1), 1.2);
  return {
    height: down * scale + 2 * margin,
    points: network.vertices.map(([x, y]) =>
      [(width - across * scale) / 2 + (x - left) * scale, margin + (y - top) * scale]),
  };
}

/** @param {Network["cables"][0]} cable @returns {number} That of its busier direction. */
function useOf(cable) {
  return Math.max(cable[2], cable[3]) / 1e6;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Network} network
 * @param {number[][]} points
 * @param {number} most The use that gets the hottest colour.
 */
function drawCables(context, network, points, most) {
  const lengthOf = ([first, second]) =>
    Math.hypot(points[first][0] - points[second][0], points[first][1] - points[second][1]);
  const shortest = network.cables.reduce(
    (least, cable) => Math.min(least, lengthOf(cable) || least), Infinity);
  const isDirect = network.ports === network.vertices.length;
  const thickness = Math.max(0.3, Math.min(2, 30 / Math.sqrt(network.cables.length)));
  for (const cable of [...network.cables].sort((one, other) => useOf(one) - useOf(other))) {
    const [[x1, y1], [x2, y2]] = [points[cable[0]], points[cable[1]]];
    const part = useOf(cable) / most;
    context.strokeStyle = useOf(cable) > 0 ? heatColour(part) : "#e6eaef";
    context.lineWidth = thickness * (0.6 + part);
    context.beginPath();
    if (cable[0] === cable[1]) {
      context.arc(x1, y1, 13, 0, 2 * Math.PI);
    } else {
      // In a grid, a long cable arches over the nodes that it passes.
      const bend = isDirect && lengthOf(cable) > 1.1 * shortest ? 0.08 : 0;
      context.moveTo(x1, y1);
      context.quadraticCurveTo((x1 + x2) / 2 - bend * (y2 - y1), (y1 + y2) / 2 + bend * (x2 - x1),
        x2, y2);
    }
    context.stroke();
  }
}

/** @param {Network} network @param {number} vertex */
function describeVertex(network, vertex) {
  const nameOf = (index) => network.vertices[index][2];
  const links = network.cables.filter((cable) => cable[0] === vertex || cable[1] === vertex)
    .flatMap(([first, second, along, back]) => [[first, second, along], [second, first, back]])
    .filter(([, , use]) => use > 0).sort((one, other) => other[2] - one[2]).slice(0, 4);
  return [nameOf(vertex), ...links.map(([from, to, use]) =>
    `${from === to ? "through" : `${nameOf(from)} to`} ${nameOf(to)}: ${percentText(use / 1e6)}`),
  ].join("\n");
}

/** @param {Network} network */
function drawNetwork(network) {
  const canvas = byId("network");
  canvas.hidden = byId("network-scale").hidden = network.vertices.length === 0;
  byId("network-note").textContent = `Topology: ${network.description}. ` + (canvas.hidden
    ? `Its ${network.cable_count.toLocaleString("en")} cables are too many to draw.`
    : "Circles are nodes, and squares switches. A cable has the colour of its busier direction.");
  if (canvas.hidden) {
    return;
  }
  const { height, points } = placeVertices(network, canvas.clientWidth);
  const context = freshContext(canvas, height);
  // A network that is all but idle must not look hot.
  const most = network.cables.reduce((high, cable) => Math.max(high, useOf(cable)), 0.1);
  drawCables(context, network, points, most);
  const radius = Math.max(1, Math.min(6, 60 / Math.sqrt(points.length) - 1));
  context.textAlign = "center";
  context.fillStyle = "#14283c";
  points.forEach(([x, y], vertex) => {
    const isPort = vertex < network.ports;
    context.beginPath();
    context.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, isPort ? radius : 0);
    context.fill();
    if ((isPort ? network.ports : points.length - network.ports) <= 16) {
      context.fillText(network.vertices[vertex][2], x, y + (isPort ? 17 : -17));
    }
  });
  fillScale("network-scale", "idle", `${percentText(most)} busy`);
  showTooltips(canvas, (x, y) => {
    const distances = points.map((point) => Math.hypot(point[0] - x, point[1] - y));
    const nearest = Math.min(...distances);
    return nearest > 20 ? null : describeVertex(network, distances.indexOf(nearest));
  });
}
