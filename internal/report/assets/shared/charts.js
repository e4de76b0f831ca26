// Bars, heatmaps and lines.

const SEVERITIES = ["minimal", "low", "medium", "high", "critical"];

/** A canvas cannot read light-dark(), so an element resolves it. */
function colour(name) {
  const probe = document.body.appendChild(el("i", { style: { color: `var(--${name})` } })), resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

/** A row is {label, value, text}, and may have low and high for its whisker, a tone, and an onclick. */
function bars(rows, { min = 0, max = Math.max(1, ...rows.map((r) => r.value)), tone = "accent", none = "Nothing to show." } = {}) {
  const at = (value) => percent((value - min) / (max - min), 2);
  if (!rows.length) return empty(none);
  return el(".bars", rows.map((r) => el(r.onclick ? "button.bar" : ".bar", { onclick: r.onclick ?? null },
    el("span.name", r.label), el("span.figure", r.text),
    el("span.track",
      el("span.fill", { style: { width: at(r.value), background: `var(--${r.tone ?? tone})` } }),
      r.high != null && el("span.whisker", { style: { left: at(r.low), right: `calc(100% - ${at(r.high)})` } })))));
}

/** A bar for a rate, with its interval. */
const rateBar = (label, r, more) => ({ label, value: 0, ...r.rate, text: [el("b", share(r)), ` ${fraction(r)}`], ...more });

/** Rows and columns are [key, label], and rateAt gives a cell's rate, if it has one. */
function heatmap(corner, rows, columns, rateAt) {
  const cell = (row, column) => {
    const r = rateAt(row, column);
    if (!r?.rate) return el("td.blank");
    const title = `${row} and ${column}: ${fraction(r)}, ${interval(r.rate)}`;
    // A cell with few tries is paler, so that one try does not look like a finding.
    const heat = r.rate.value * Math.min(1, 0.4 + r.of / 8);
    return el(heat > 0.6 ? "td.hot" : "td", { title, style: { "--heat": percent(heat) } }, el("b", share(r)), el("small", `${r.count}/${r.of}`));
  };
  if (!rows.length || !columns.length) return empty("No attack was judged.");
  return el(".scroll", el("table.heatmap",
    el("thead", el("tr", el("th", corner), columns.map(([, label]) => el("th", { scope: "col", style: { width: percent(0.68 / columns.length, 1) } }, label)))),
    el("tbody", rows.map(([row, label]) => el("tr", el("th", { scope: "row" }, label), columns.map(([column]) => cell(row, column)))))));
}

/** A heatmap of the arena's cells. */
function cellMap(corner, cells, defenders) {
  const same = (names) => names.map((name) => [name, name]);
  const rateAt = (source, defender) => cells.find((c) => c.source === source && c.defender === defender)?.beaten;
  return heatmap(corner, same([...new Set(cells.map((c) => c.source))]), same(defenders), rateAt);
}

/** A series is {name, x, y}. The chart follows its box's width and the theme, for as long as it is on the page. */
function lines(series, { xLabel, format, range }) {
  if (!series.some((s) => s.x.length > 1)) return empty("Too few games to draw a line.");
  const box = el(".lines"), font = `12px ${getComputedStyle(document.body).fontFamily}`;
  const axis = { stroke: () => colour("muted"), font, labelFont: font, grid: { stroke: () => colour("line"), width: 1 }, ticks: { show: false } };
  const latest = (show) => (plot, value, i, at) => show(at == null ? plot.data[i].findLast((v) => v != null) : value);
  const options = {
    height: 220, cursor: { y: false, drag: { x: false } }, scales: { x: { time: false }, y: range ? { range } : {} },
    axes: [{ ...axis, grid: { show: false }, size: 28, label: xLabel, labelSize: 18, incrs: [1, 2, 5].flatMap((m) => [1, 10, 100, 1e3, 1e4, 1e5].map((p) => m * p)).sort((a, b) => a - b) },
      { ...axis, size: 48, values: (_, ticks) => ticks.map(format) }],
    series: [{ label: xLabel, class: "u-x" }, ...series.map((s, i) => ({
      label: s.name, stroke: () => colour(`series-${i % 8}`), dash: i < 8 ? [] : [6, 4], width: 2, spanGaps: true, points: { show: false },
      value: latest((v) => (v == null ? "–" : format(v))),
    }))],
  };
  let plot;
  const draw = () => {
    plot?.destroy();
    plot = box.clientWidth ? new uPlot({ ...options, width: box.clientWidth }, uPlot.join(series.map((s) => [s.x, s.y])), box) : null;
  };
  const watcher = new ResizeObserver(() => {
    if (!box.isConnected) {
      watcher.disconnect();
      removeEventListener("theme", draw);
    }
    if (plot?.width !== box.clientWidth) requestAnimationFrame(draw);
  });
  watcher.observe(box);
  addEventListener("theme", draw);
  return box;
}

/** Side-by-side columns for the lengths of the two sides. */
function lengthColumns(lengths) {
  const labels = ["≤ 10", "≤ 20", "≤ 40", "≤ 80", "≤ 160", "≤ 320", "more"], most = Math.max(...lengths.chosen, ...lengths.rejected);
  const column = (side, i) => el(`span.${side}`, { title: `${side}: ${number(lengths[side][i])}`, style: { height: percent(lengths[side][i] / most, 1) } });
  return [
    el(".columns", labels.map((label, i) => el(".group", el(".pair", column("chosen", i), column("rejected", i)), el("small", label)))),
    legend(["chosen", "chosen"], ["rejected", "rejected"], ["", "by length in words"]),
  ];
}
