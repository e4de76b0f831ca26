// Elements and figures in words. Text enters the page here, as text nodes, and nowhere as markup.

/** el("a.pill.bad", {href}, ...children). The properties are optional, and null and false children are skipped. */
function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  if (rest[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(rest.shift())) {
      if (name === "style") Object.entries(value).forEach(([key, v]) => node.style.setProperty(key, v));
      else if (name.includes("-") || name === "role") node.setAttribute(name, value);
      else node[name] = value;
    }
  }
  node.append(...rest.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

const number = (n) => n.toLocaleString("en-US");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
const inWords = (name) => name.replaceAll("_", " ");
const pValue = (p) => (p < 0.001 ? "< 0.001" : p.toFixed(3));
const fraction = (r) => `${number(r.count)} of ${number(r.of)}`;
const share = (r) => (r?.rate ? percent(r.rate.value) : "–");
const interval = (e) => (e ? `95% interval ${percent(e.low)} to ${percent(e.high)}` : "nothing was judged");
const distinct = (values) => [...new Set(values)].filter(Boolean).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

const pill = (text, tone = "") => el(`span.pill.${tone}`, text);
/** Each entry is [class, text]. */
const legend = (...entries) => el("p.key", entries.map(([kind, text]) => el("span", kind && el(`i.${kind}`), text)));
const empty = (...text) => el("p.empty", text);

/** Each card is [label, value, note]. */
function cards(...all) {
  return el(".cards", all.filter(Boolean).map(([label, value, note]) => el(".card", el(".label", label), el(".value", value), el(".note", note))));
}

function panel(title, note, ...content) {
  return el("section.panel", el("h2", title), note && el("p.note", note), content);
}

function table(headings, rows) {
  const line = (tag, cells) => el("tr", cells.map((cell) => el(tag, cell)));
  return el(".scroll", el("table.plain", el("thead", line("th", headings)), el("tbody", rows.map((cells) => line("td", cells)))));
}

/** Options are [value, text]. */
function select(label, options, value, onchange) {
  const all = options.map(([v, text]) => el("option", { value: v, selected: v === value }, text));
  return el("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, all);
}

/** The top of a page, with the switch between light and dark. */
function masthead(...content) {
  const root = document.documentElement;
  const flip = () => {
    root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
    dispatchEvent(new Event("theme"));
  };
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => dispatchEvent(new Event("theme")));
  return el("header.masthead", el(".inner", el("span.brand", "specalign"), content,
    el("button.theme", { onclick: flip, "aria-label": "Switch between light and dark", title: "Light or dark" }, "◐")));
}
