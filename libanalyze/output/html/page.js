// What every page's scripts share. Text from a profile only ever enters the page as text nodes.
"use strict";

/** What the page was written with. */
const data = JSON.parse(document.getElementById("data").textContent);

const byId = (id) => document.getElementById(id);

/** Makes an element. `children` are elements or strings. */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const SCALES = {
  ns: [
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
    [1, "ns"],
  ],
  bytes: [
    [2 ** 40, "TiB"],
    [2 ** 30, "GiB"],
    [2 ** 20, "MiB"],
    [2 ** 10, "KiB"],
    [1, "B"],
  ],
};

/** `unit` is `ns`, `bytes` or `count`. */
function formatQuantity(value, unit) {
  if (unit === "count" || value === 0) return Math.round(value).toLocaleString("en-US");
  const [size, suffix] = SCALES[unit].find(([size]) => Math.abs(value) >= size || size === 1);
  const scaled = Math.abs(value / size);
  const decimals = size === 1 || scaled >= 100 ? 0 : scaled >= 10 ? 1 : 2;
  return `${(value / size).toFixed(decimals)} ${suffix}`;
}

const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

/** The colour of a box that carries text, in either theme. `strength` 0 is grey. */
const boxColor = (hue, strength = 1, lighter = 0) =>
  `hsl(${hue} calc(var(--box-saturation) * ${strength}) calc(var(--box-lightness) + ${lighter}%))`;

/** A test for names: they hold `query` as text or match it as a regular expression, in any case. */
function nameMatcher(query) {
  const text = query.toLowerCase();
  let pattern = null;
  try {
    pattern = new RegExp(query, "i");
  } catch {
    // Names such as `operator[` are not regular expressions.
  }
  return (name) => name.toLowerCase().includes(text) || Boolean(pattern?.test(name));
}

const tooltip = {
  box: document.body.appendChild(element("div", { class: "tooltip", role: "status", hidden: "" })),

  /** The first line is the title. */
  show(lines, x, y) {
    const { box } = this;
    box.replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
    box.hidden = false;
    const fitsBelow = y + 20 + box.offsetHeight < innerHeight;
    box.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - box.offsetWidth - 20))}px`;
    box.style.top = `${Math.max(4, fitsBelow ? y + 20 : y - box.offsetHeight - 8)}px`;
  },

  hide() {
    this.box.hidden = true;
  },
};

/** Calls `actions[event.key]`, leaving the browser's own shortcuts alone. */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

// The theme follows the system's until the button with the id `theme` is pressed.
{
  const { dataset } = document.documentElement;
  const use = (dark) => {
    dataset.theme = dark ? "dark" : "light";
    byId("theme")?.replaceChildren(dark ? "Light" : "Dark");
    dispatchEvent(new Event("themechange"));
  };
  const system = matchMedia("(prefers-color-scheme: dark)");
  use(system.matches);
  system.addEventListener("change", () => use(system.matches));
  byId("theme")?.addEventListener("click", () => use(dataset.theme !== "dark"));
}
