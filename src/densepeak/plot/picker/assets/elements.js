// Making elements and writing numbers. Text only ever becomes text nodes, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const button = (text, onclick) => html("button", { type: "button", onclick }, text);
const rgb = (color, opacity = 1) => `rgb(${color.join(" ")} / ${opacity})`;
const whole = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));

// The value with no more digits than tell apart two numbers that differ by `step`.
function rounded(value, step) {
  if (Math.abs(value) < step / 2 || !value) return 0;
  return Number(value.toPrecision(clamp(magnitude(value) - magnitude(step) + 1, 1, 17)));
}

function written(value, step = Math.abs(value) / 1000) {
  if (!Number.isFinite(value)) return "∞";
  const number = rounded(value, step);
  const plain = magnitude(step) > -7 && magnitude(step) < 6;
  const decimals = Math.max(-magnitude(step), 0);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const text = plain
    ? number.toLocaleString("en-US", digits)
    : number
      ? number.toExponential()
      : "0";
  return text.replace(/^-/, "−");
}
