// The communication matrix.

/**
 * @param {number[]} cells @param {number} heaviest Its index.
 * @param {string} pair @param {(value: number) => string} text
 */
function heaviestPairText(cells, heaviest, pair, text) {
  const used = cells.filter((value) => value > 0);
  if (used.length === 0) {
    return `No ${byId("matrix-measure").value} are sent.`;
  }
  const alike = used.filter((value) => value === cells[heaviest]).length - 1;
  const mean = used.reduce((sum, value) => sum + value) / used.length;
  return `The heaviest pair is ${pair}, with ${text(cells[heaviest])}.` +
    (alike > 0 ? ` It is level with ${counted(alike, "other")}.` : "") +
    (alike + 1 < used.length ? ` The mean of the ${used.length} pairs that send is ${text(mean)}.` : "");
}

function drawMatrix() {
  const margin = 56;
  const measure = byId("matrix-measure").value;
  const matrix = report.matrices[chosen.matrix];
  const cells = matrix[measure];
  const rows = Math.round(Math.sqrt(cells.length));
  const canvas = byId("matrix");
  const side = Math.min(canvas.clientWidth - margin, 440);
  const cell = side / rows;
  const context = freshContext(canvas, side + 40);
  const every = 2 ** Math.max(0, Math.ceil(Math.log2(44 / cell)));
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
  context.fillStyle = themeColour("page");
  context.fillRect(margin, 0, side, side);

  const most = cells.reduce((high, value) => Math.max(high, value), 0);
  const least = cells.reduce((low, value) => (value > 0 ? Math.min(low, value) : low), most);
  const edge = (row) => Math.round(row * cell);
  cells.forEach((value, index) => {
    if (value > 0) {
      const [from, to] = [Math.floor(index / rows), index % rows];
      context.fillStyle = heatColour(most > least ? (value - least) / (most - least) : 0.5);
      context.fillRect(margin + edge(to), edge(from), edge(to + 1) - edge(to),
        edge(from + 1) - edge(from));
    }
  });
  const heaviest = cells.indexOf(most);
  let cursor = [heaviest % rows, Math.floor(heaviest / rows)];
  if (most > least) {
    context.strokeStyle = themeColour("ink");
    context.lineWidth = 2;
    context.strokeRect(margin + edge(cursor[0]) - 3, edge(cursor[1]) - 3, cell + 6, cell + 6);
  }

  const text = (value) => (measure === "bytes" ? withPrefix(value, "B") : counted(Math.round(value), "message"));
  const pair = (to, from) => `${rowText(from)} to ${rowText(to)}`;
  fillScale("matrix-scale", text(least), text(most));
  byId("matrix-scale").hidden = most === least;
  byId("heaviest-pair").textContent = heaviestPairText(cells, heaviest, pair(...cursor), text);
  byId("matrix-note").textContent = `Collectives count by their messages on ${chosen.name}.` +
    (report.ranks_per_row > 1 ? ` Ranks are in groups of ${report.ranks_per_row}.` : "");
  const describe = (to, from) => (Math.min(from, to) < 0 || Math.max(from, to) >= rows ? null
    : `${pair(to, from)}\n${withPrefix(matrix.bytes[from * rows + to], "B")} in ` +
      counted(matrix.messages[from * rows + to], "message"));
  followPointer(canvas, (x, y) => describe(Math.floor((x - margin) / cell), Math.floor(y / cell)));
  followKeys(canvas, (...steps) => {
    cursor = cursor.map((place, axis) => clamp(place + steps[axis], 0, rows - 1));
    return { at: [margin + (cursor[0] + 0.5) * cell, (cursor[1] + 0.5) * cell], text: describe(...cursor) };
  });
}
