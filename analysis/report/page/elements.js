// Builds the page's elements. Strings only ever become text, never markup.

/** @param {string} name Of a colour in style.css. */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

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

/** @param {string} id @param {string} tag @param {string[]} texts */
function fillList(id, tag, texts) {
  byId(id).hidden = texts.length === 0;
  byId(id).replaceChildren(...texts.map((text) => element(tag, [text])));
}

/**
 * @param {string} id
 * @param {string[]} names
 * @param {(index: number) => void} choose
 */
function fillButtons(id, names, choose) {
  byId(id).hidden = names.length < 2;
  byId(id).replaceChildren(...names.map((name, index) =>
    Object.assign(element("button", [name]), { onclick: () => choose(index) })));
}

/** @param {string} id @param {number} pressed */
function pressButton(id, pressed) {
  [...byId(id).children].forEach((button, index) =>
    button.setAttribute("aria-pressed", index === pressed));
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
  context.fillStyle = themeColour("faint");
  context.textBaseline = "middle";
  context.imageSmoothingEnabled = false;
  return context;
}

// The hottest has the most contrast with the background.
const HEAT = {
  light: [[178, 202, 226], [96, 150, 200], [112, 84, 168], [190, 50, 90], [110, 10, 30]],
  dark: [[52, 78, 110], [84, 104, 184], [176, 92, 176], [244, 124, 92], [255, 226, 130]],
};

/** @param {number} part From 0 to 1. */
function heatColour(part) {
  const heat = HEAT[document.documentElement.dataset.theme];
  const place = part * (heat.length - 1);
  const step = Math.min(Math.floor(place), heat.length - 2);
  const mixed = heat[step].map((low, channel) =>
    Math.round(low + (heat[step + 1][channel] - low) * (place - step)));
  return `rgb(${mixed})`;
}

/** @param {string} id @param {string} low @param {string} high */
function fillScale(id, low, high) {
  const background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(heatColour)})`;
  byId(id).replaceChildren(low, element("i", [], { style: { background } }), high);
}
