// The network, coloured by use.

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

/** @typedef {{cable: Network["cables"][0], line: Point[]}} DrawnCable */

/** @param {Network} network @param {Point[]} points @returns {DrawnCable[]} The busiest first. */
function layCables(network, points) {
  const lengthOf = ([first, second]) =>
    Math.hypot(points[first][0] - points[second][0], points[first][1] - points[second][1]);
  const shortest = network.cables.reduce(
    (least, cable) => Math.min(least, lengthOf(cable) || least), Infinity);
  const isDirect = network.ports === network.vertices.length;
  const curve = (pointAt) => Array.from({ length: 17 }, (_, step) => pointAt(step / 16));
  const lineOf = (cable) => {
    const [[x1, y1], [x2, y2]] = [points[cable[0]], points[cable[1]]];
    if (cable[0] === cable[1]) {
      return curve((part) => [x1 + 15 * Math.cos(2 * Math.PI * part), y1 + 15 * Math.sin(2 * Math.PI * part)]);
    }
    // In a grid, a long cable arches over the nodes that it passes.
    return !isDirect || lengthOf(cable) <= 1.1 * shortest ? [[x1, y1], [x2, y2]] : curve((part) => {
      const bend = 0.16 * part * (1 - part);
      return [x1 + part * (x2 - x1) - bend * (y2 - y1), y1 + part * (y2 - y1) + bend * (x2 - x1)];
    });
  };
  return network.cables.map((cable) => ({ cable, line: lineOf(cable) }))
    .sort((one, other) => useOf(other.cable) - useOf(one.cable));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {DrawnCable[]} cables
 * @param {number} most The use that gets the hottest colour.
 */
function drawCables(context, cables, most) {
  const thickness = clamp(30 / Math.sqrt(cables.length), 0.3, 2);
  const idle = themeColour("line");
  for (const { cable, line } of [...cables].reverse()) {
    const part = useOf(cable) / most || 0;
    context.strokeStyle = part > 0 ? heatColour(part) : idle;
    context.lineWidth = thickness * (0.6 + part);
    context.beginPath();
    line.forEach((point) => context.lineTo(...point));
    context.stroke();
  }
}

/** @param {CanvasRenderingContext2D} context @param {Network} network @param {Point[]} points */
function drawVertices(context, network, points) {
  const radius = clamp(Math.min(60 / Math.sqrt(points.length) - 1, context.canvas.clientWidth / 120), 1, 6);
  const labels = [];
  context.textAlign = "center";
  context.fillStyle = themeColour("ink");
  points.forEach(([x, y], vertex) => {
    const isPort = vertex < network.ports;
    context.beginPath();
    context.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, isPort ? radius : 0);
    context.fill();
    if ((isPort ? network.ports : points.length - network.ports) > 32) {
      return;
    }
    const name = network.vertices[vertex][2];
    const half = context.measureText(name).width / 2 + 3;
    const label = { x: clamp(x, half, context.canvas.clientWidth - half), y: y + (isPort ? 17 : -17), half };
    if (labels.every((other) => Math.abs(other.x - label.x) > other.half + half || Math.abs(other.y - label.y) > 13)) {
      labels.push(label);
      context.fillText(name, label.x, label.y);
    }
  });
}

/** @param {Network} network @param {number} from @param {number} to @param {number} millionths */
function linkText({ vertices }, from, to, millionths) {
  return `${from === to ? "through" : `${vertices[from][2]} to`} ${vertices[to][2]}: ` +
    `${percentText(millionths / 1e6)} busy`;
}

/** @param {Network} network @param {DrawnCable} drawn */
function describeCable(network, { cable: [first, second, along, back] }) {
  return `${linkText(network, first, second, along)}\n${linkText(network, second, first, back)}`;
}

/** @param {Network} network @param {number} vertex */
function describeVertex(network, vertex) {
  const links = network.cables.filter((cable) => cable[0] === vertex || cable[1] === vertex)
    .flatMap(([first, second, along, back]) => [[first, second, along], [second, first, back]])
    .filter(([, , use]) => use > 0).sort((one, other) => other[2] - one[2]).slice(0, 4);
  return [network.vertices[vertex][2], ...links.map((link) => linkText(network, ...link))].join("\n");
}

/** @param {Network} network */
function drawNetwork(network) {
  const canvas = byId("network");
  canvas.hidden = byId("network-scale").hidden = network.vertices.length === 0;
  byId("network-note").textContent = `Topology: ${network.description}. ` + (canvas.hidden
    ? `Its ${network.cable_count.toLocaleString("en")} cables are too many to draw.`
    : "Circles are nodes, and squares switches. A cable has the colour of its busier direction. " +
      "The busiest has the strongest colour, however little it carries.");
  if (canvas.hidden) {
    return;
  }
  const { height, points } = placeVertices(network, canvas.clientWidth);
  const context = freshContext(canvas, height);
  const cables = layCables(network, points);
  const most = cables.length > 0 ? useOf(cables[0].cable) : 0;
  drawCables(context, cables, most);
  drawVertices(context, network, points);
  fillScale("network-scale", "idle", `${percentText(most)} busy`);
  byId("network-scale").hidden = most === 0;

  followPointer(canvas, (x, y) => {
    const nearest = (distances, reach) =>
      distances.indexOf(distances.reduce((least, each) => Math.min(least, each), reach));
    const vertex = nearest(points.map((point) => Math.hypot(point[0] - x, point[1] - y)), 8);
    if (vertex >= 0) {
      return describeVertex(network, vertex);
    }
    const cable = nearest(cables.map(({ line }) => distanceToLine([x, y], line)), 6);
    return cable >= 0 ? describeCable(network, cables[cable]) : null;
  });
  let cursor = 0;
  followKeys(canvas, (across, down) => {
    cursor = clamp(cursor + across + down, 0, cables.length - 1);
    const line = cables[cursor]?.line;
    const middle = line?.length / 2;
    return line && {
      at: [0, 1].map((axis) => (line[Math.floor(middle)][axis] + line[Math.ceil(middle) - 1][axis]) / 2),
      text: describeCable(network, cables[cursor]),
    };
  });
}
