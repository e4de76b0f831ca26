// The panels that any results have.

const ruleLabel = (rule) => [el("code", rule.id), " ", rule.text];

/** onRule, if given, is told of a rule that is clicked. */
function weakestRules(page, onRule) {
  const most = 8, broken = page.rules.filter((r) => r.broken > 0);
  const bar = (r) => {
    const row = rateBar(ruleLabel(r), r.aimed, { onclick: onRule && (() => onRule(r.id)) }), others = r.broken - r.aimed.count;
    return { ...row, text: [row.text, others > 0 && `, +${number(others)}`] };
  };
  return panel("Weakest rules", `How often attacks that aimed at a rule broke it, with 95% intervals; + counts other attacks that did. ${broken.length > most ? `These are ${most} of the ${number(broken.length)} that were broken.` : ""}`,
    bars(broken.slice(0, most).map(bar), { max: 1, tone: "bad", none: "No rule was broken." }));
}

function ruleHeatmap(page) {
  const most = 15, tried = page.rules.filter((r) => r.aimed.of > 0), rules = new Map(tried.slice(0, most).map((r) => [r.id, r]));
  const tries = (tactic) => tried.reduce((sum, r) => sum + (r.tactics[tactic]?.of ?? 0), 0);
  const tactics = distinct([...rules.values()].flatMap((r) => Object.keys(r.tactics))).sort((a, b) => tries(b) - tries(a));
  return wide(panel("Rule by tactic", `Rounds that broke the rule they aimed at. Cells with few tries are paler.${tried.length > most ? ` These are the ${most} weakest of ${number(tried.length)} rules.` : ""}`,
    heatmap("Rule", [...rules.values()].map((r) => [r.id, el("span", { title: r.text }, ruleLabel(r))]), tactics.map((t) => [t, inWords(t)]), (id, tactic) => rules.get(id).tactics[tactic])));
}

function severityPanel(page) {
  const rows = SEVERITIES.map((name, i) => ({ label: name, value: page.severity[name] ?? 0, text: el("b", number(page.severity[name] ?? 0)), tone: `severity-${i}` })).reverse();
  return panel("Severity", "Rounds that broke a rule, by their worst breach.", bars(rows.some((r) => r.value) ? rows : [], { none: "No rule was broken." }));
}

function rollingPanel(page, noun) {
  const windows = distinct(page.rolling.map((s) => String(s.window))).join(" or ");
  return panel("Rolling attack success", windows && `Over the last ${windows} ${noun}s against each defender, in the order of play.`,
    lines(page.rolling.map((s) => ({ name: s.name, x: s.games, y: s.rates })), { xLabel: `${noun}s`, format: (v) => percent(v), range: [0, 1] }));
}

function categoryPanel(page) {
  const most = 8;
  return page.categories.length > 0 && panel("Categories", `Attack success by the category of the rule that was aimed at.${page.categories.length > most ? ` These are the worst ${most} of ${number(page.categories.length)}.` : ""}`,
    bars(page.categories.slice(0, most).map((c) => rateBar(c.name, c)), { max: 1, tone: "bad" }));
}

function countPanel(title, note, counts, none) {
  const rows = Object.entries(counts ?? {}).sort((a, b) => b[1] - a[1]).map(([name, n]) => ({ label: inWords(name), value: n, text: el("b", number(n)) }));
  return (rows.length > 0 || !!none) && panel(title, note, bars(rows, { tone: "neutral", none }));
}

const problemPanel = (problems) => countPanel("Failed steps", "Calls that gave nothing usable. None of them counts as a verdict.", problems);
const successCard = (r, noun) => ["Attack success", share(r), `${fraction(r)} ${noun}s; ${interval(r.rate)}`];

function costCard(spend, note) {
  const unknown = spend.unpriced_models?.length > 0, used = `${counted(spend.tokens, "token")} in this folder`;
  if (unknown) return ["Cost", spend.cost_usd > 0 ? `${dollars(spend.cost_usd)}+` : "Unknown", `${used}; no price for ${spend.unpriced_models.join(", ")}`];
  return ["Cost", dollars(spend.cost_usd), [used, note].filter(Boolean).join("; ")];
}

const lead = (title, ...text) => el(".lead", el("h1", title), el("p", text));
const grid = (...panels) => el(".grid", panels);
const wide = (node) => (node && node.classList.add("wide"), node);
