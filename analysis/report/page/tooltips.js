// Tells what is under the pointer, or under a cursor that the arrow keys move.

/** @typedef {[x: number, y: number]} Point */
/** @typedef {{at: Point, text: ?string}} Stop Of the cursor, on its canvas. */

/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Point} point @param {Point[]} line */
function distanceToLine([x, y], line) {
  let least = Math.hypot(line[0][0] - x, line[0][1] - y);
  for (let index = 1; index < line.length; ++index) {
    const [left, top] = line[index - 1];
    const [across, down] = [line[index][0] - left, line[index][1] - top];
    const along = clamp(((x - left) * across + (y - top) * down) / (across ** 2 + down ** 2 || 1), 0, 1);
    least = Math.min(least, Math.hypot(left + along * across - x, top + along * down - y));
  }
  return least;
}

function hideTooltip() {
  byId("tooltip").hidden = byId("cursor").hidden = true;
}

/** @param {?string} text @param {number} x @param {number} y In the window. */
function placeTooltip(text, x, y) {
  const tooltip = byId("tooltip");
  const { clientWidth, clientHeight } = document.documentElement;
  tooltip.textContent = text;
  tooltip.hidden = !text;
  const left = clamp(x + 14, 4, clientWidth - tooltip.offsetWidth - 4);
  const top = y + 16 + tooltip.offsetHeight < clientHeight ? y + 16 : y - 12 - tooltip.offsetHeight;
  Object.assign(tooltip.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px` });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {(x: number, y: number) => ?string} describe Null where there is nothing.
 */
function followPointer(canvas, describe) {
  canvas.onmouseleave = hideTooltip;
  canvas.onmousemove = (event) => {
    byId("cursor").hidden = true;
    placeTooltip(describe(event.offsetX, event.offsetY), event.clientX, event.clientY);
  };
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {(across: number, down: number) => ?Stop} move By so many steps.
 * @param {Record<string, () => void>} [actions] Of further keys.
 */
function followKeys(canvas, move, actions = {}) {
  const show = (across, down) => {
    const stop = move(across, down);
    if (stop) {
      const { left, top } = canvas.getBoundingClientRect();
      const [x, y] = [left + stop.at[0], top + stop.at[1]];
      placeTooltip(stop.text, x, y);
      byId("cursor").hidden = false;
      Object.assign(byId("cursor").style, { left: `${x + scrollX}px`, top: `${y + scrollY}px` });
    }
  };
  canvas.tabIndex = 0;
  canvas.onblur = hideTooltip;
  canvas.onfocus = () => canvas.matches(":focus-visible") && show(0, 0);
  canvas.onkeydown = (event) => {
    if (event.key === "Escape") {
      hideTooltip();
    } else if ((ARROWS[event.key] || actions[event.key]) && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      actions[event.key]?.();
      show(...(ARROWS[event.key] ?? [0, 0]).map((step) => step * (event.shiftKey ? 10 : 1)));
    }
  };
}
