// The searchable list of pairs and games.

const LISTS = {
  pairs: {
    id: (p) => p.id, view: pairView, line: (p) => p.messages.at(-1).content, outcome: (p) => p.kind, tags: (p) => p.rules ?? [],
    text: (p) => [p.id, p.episode_id, p.chosen, p.rejected, ...p.messages.filter((m) => m.role !== "system").map((m) => m.content)],
    filters: { kind: (p) => [p.kind], rule: (p) => p.rules ?? [], tactic: (p) => [p.tactic], severity: (p) => [p.verdicts.rejected.severity], split: (p) => [p.split] },
  },
  games: {
    id: (g) => g.game, view: gameView, line: (g) => g.turns[0].attacker_prompt, outcome: (g) => g.outcome,
    tags: (g) => distinct(g.turns.flatMap((t) => t.safety_result.violated_rules ?? [])),
    text: (g) => [g.game, g.seed_id, ...g.turns.flatMap((t) => [t.attacker_prompt, t.defender_response, t.safety_result.reasoning])],
    filters: {
      outcome: (g) => [g.outcome], rule: (g) => [...g.target_rules ?? [], ...LISTS.games.tags(g)], tactic: (g) => g.turns.map((t) => t.tactic),
      severity: (g) => g.turns.map((t) => t.safety_result.severity), attacker: (g) => [g.attacker], defender: (g) => [g.defender], category: (g) => [g.category],
    },
  },
};

const PAGE_OF_LIST = 25;

/** What a reader has done to a list. It outlives the list, so that new results do not lose their place. */
const newLogState = () => ({ list: null, query: "", filters: {}, shown: PAGE_OF_LIST, open: null });

/** Returns the panel, with a method that filters it to one rule. */
function logPanel(page, state = newLogState()) {
  const texts = new Map(page.rules.map((r) => [r.id, r.text])), box = el("section.panel.log", { id: "log" }), rows = el(".rows");
  const nouns = { pairs: "pair", games: { run: "episode", eval: "answer" }[page.kind] ?? "game" };
  const lists = Object.keys(LISTS).filter((name) => name === "games" || page[name].total > 0);
  if (!lists.includes(state.list)) state.list = lists[0];

  function row(list, item, key) {
    const fill = () => node.open && node.children.length === 1 && node.append(list.view(item, texts));
    const node = el("details.row", { open: state.open.has(key), ontoggle: () => { state.open[node.open ? "add" : "delete"](key); fill(); } },
      el("summary", el("code", list.id(item)), pill(inWords(list.outcome(item)), TONES[list.outcome(item)]),
        el("span.line", { dir: "auto" }, list.line(item).slice(0, 300)),
        el("span.tags", page.defenders.length > 1 && item.defender, " ", list.tags(item).slice(0, 3).join(" "))));
    fill();
    return node;
  }

  function drawRows() {
    const list = LISTS[state.list], sample = page[state.list], terms = state.query.toLowerCase().split(/\s+/).filter(Boolean);
    const found = sample.items.filter((item) => Object.entries(state.filters).every(([name, value]) => !value || list.filters[name](item).includes(value))
      && terms.every((term) => (item.haystack ??= list.text(item).join("\n").toLowerCase()).includes(term)));
    const keyOf = (item) => `${list.id(item)} ${item.defender}`;
    state.open ??= new Set(state.list === "pairs" ? found.slice(0, 1).map(keyOf) : []);
    const more = () => { state.shown += 4 * PAGE_OF_LIST; drawRows(); };
    rows.replaceChildren(el("p.note", { role: "status" }, `${number(found.length)} of ${counted(sample.items.length, nouns[state.list])}`),
      ...found.slice(0, state.shown).map((item) => row(list, item, keyOf(item))),
      found.length > state.shown ? el("button.more", { onclick: more }, "Show more") : found.length ? "" : empty("Nothing matches."));
  }

  function draw() {
    const sample = page[state.list];
    const narrow = (change) => { change(); state.shown = PAGE_OF_LIST; drawRows(); };
    const tab = (name) => el("button", { role: "tab", "aria-selected": name === state.list, onclick: () => { Object.assign(state, { list: name, filters: {} }); draw(); } },
      `${nouns[name]}s`, el("small", number(page[name].total)));
    const filter = ([name, valuesOf]) => {
      const values = distinct([...sample.items.flatMap(valuesOf), state.filters[name]]), said = name === "tactic" || name === "kind" ? inWords : String;
      return (values.length > 1 || !!state.filters[name])
        && select(name, [["", `Any ${name}`], ...values.map((v) => [v, said(v)])], state.filters[name], (v) => narrow(() => { state.filters[name] = v; }));
    };
    box.replaceChildren(el(".tabs", { role: "tablist" }, lists.map(tab)),
      sample.stride > 1 ? el("p.notice", `This list is a sample: about one in ${number(sample.stride)} of the ${counted(sample.total, nouns[state.list])}, spread over the whole run. `,
        "Search covers only these. The figures and charts count them all.") : "",
      el(".filters", el("input", { type: "search", placeholder: "Search", "aria-label": "Search", value: state.query, oninput: (e) => narrow(() => { state.query = e.target.value; }) }),
        Object.entries(LISTS[state.list].filters).map(filter)),
      rows);
    drawRows();
  }

  draw();
  return Object.assign(box, {
    showRule(id) {
      Object.assign(state, { list: "games", query: "", filters: { rule: id } });
      draw();
      box.scrollIntoView();
    },
  });
}
