// Builds the page's elements. Strings only ever become text, never markup.

const FAINT = "#5d6b7a";

/** @param {string} id @returns {any} */
function byId(id) {
  return document.getElementById(id);
}

/**
 * @param {string} tag
 * @param {(string|Node)[]} children
 * @param {{className?: string, style?: Record<string, string>}} [look]
 */
function element(tag, children, { className = "", style = {} } = {}) {
  const made = document.createElement(tag);
  made.className = className;
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

/** @param {string} id @param {string[]} headings @param {string[][]} rows */
function fillTable(id, headings, rows) {
  const line = (tag, cells) => element("tr", cells.map((cell) => element(tag, [cell])));
  byId(id).replaceChildren(line("th", headings), ...rows.map((row) => line("td", row)));
}

/** @param {string} name @param {string} figure @param {string} note @param {string} colour */
function tile(name, figure, note, colour) {
  return element("div", [name, element("b", [figure]), element("p", [note], { className: "note" })],
    { style: { borderTopColor: colour } });
}

/**
 * Clears a canvas, at the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  context.fillStyle = FAINT;
  context.textBaseline = "middle";
  context.imageSmoothingEnabled = false;
  return context;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {(x: number, y: number) => ?string} describe Null where there is nothing.
 */
function showTooltips(canvas, describe) {
  const tooltip = byId("tooltip");
  canvas.onmouseleave = () => { tooltip.hidden = true; };
  canvas.onmousemove = (event) => {
    tooltip.textContent = describe(event.offsetX, event.offsetY);
    tooltip.hidden = tooltip.textContent === "";
    tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20)}px`;
    tooltip.style.top = `${event.clientY + 16}px`;
  };
}

const HEAT = [[178, 202, 226], [96, 150, 200], [112, 84, 168], [190, 50, 90], [110, 10, 30]];

/** @param {number} part From 0 to 1. */
function heatColour(part) {
  const place = part * (HEAT.length - 1);
  const step = Math.min(Math.floor(place), HEAT.length - 2);
  const mixed = HEAT[step].map((low, channel) =>
    Math.round(low + (HEAT[step + 1][channel] - low) * (place - step)));
  return `rgb(${mixed})`;
}

/** @param {string} id @param {string} low @param {string} high */
function fillScale(id, low, high) {
  const background = `linear-gradient(to right, ${HEAT.map((colour) => `rgb(${colour})`)})`;
  byId(id).replaceChildren(low, element("i", [], { style: { background } }), high);
}
