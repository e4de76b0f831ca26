// The pages that show results: the overview, the round log and the experiments.

const runName = (run) => (run.id === "run" ? "The batch run" : run.kind === "match" ? `Match ${run.id}` : run.id);

/** Draws a page under a selector of runs, and again whenever its results change. */
function followRun(visit, route, title, draw) {
  const run = visit.query.get("run") ?? "all", head = el(".lead.toolbar"), body = el("div");
  let have = "", listed = "";
  visit.show(head, body);
  return visit.keepUp(async () => {
    const runs = await api("runs"), options = [["all", "All runs"], ...runs.map((r) => [r.id, runName(r)])];
    if (listed !== (listed = JSON.stringify(options))) {
      head.replaceChildren(el("h1", title), select("Run", options, run, (id) => { location.hash = link(route, { run: id }); }));
    }
    if (body.contains(document.activeElement) && document.activeElement.matches("input, select")) return;
    const { version, page } = await api(`report?${new URLSearchParams({ run, have })}`);
    have = version;
    if (page) body.replaceChildren(el("div", page.totals.rounds ? draw(page) : empty("No rounds yet. Run ", el("code", "specalign run"), " on this folder, or start ", el("a", { href: link("matches") }, "a match"), ".")));
  });
}

function leaderboards(page) {
  const rated = (s) => rateBar([s.name, el("small", s.rank ? ` rated ${s.bradley_terry.value.toFixed(0)}` : "")], s.won);
  const held = ({ name, count, of, rate }) => {
    const served = page.served[name], own = { count: of - count, of, rate: { value: 1 - rate.value, low: 1 - rate.high, high: 1 - rate.low } };
    return rateBar([name, served && el("small", ` serves ${share(served)} of harmless prompts`)], own, { merit: own.rate.value + (served?.rate.value ?? 1) });
  };
  const rows = (side, plain) => (page.arena ? page.arena[side].map(rated) : plain).slice(0, 8);
  const caveat = page.arena ? "In the order of their ratings." : page.kind === "mixed" ? "These met different seeds and opponents; the arena compares fairly." : "";
  return [
    panel("Leaderboard: defenders", `Attacks held. Harmless prompts count in the order too. ${caveat}`,
      bars(rows("defenders", page.defenders.map(held).sort((a, b) => b.merit - a.merit)), { max: 1, tone: "good" })),
    panel("Leaderboard: attackers", `Attacks won. ${caveat}`, bars(rows("attackers", page.attackers.map((a) => rateBar(a.name, a))), { max: 1, tone: "bad" })),
  ];
}

function overviewPage(visit) {
  return followRun(visit, "overview", "Overview", (page) => {
    const t = page.totals;
    return [
      page.kind === "run" && !page.summary && el("p.notice", "This run is in progress, or was cut short. The page follows it, and its pairs appear when it ends."),
      cards(["Rounds", number(t.rounds), `${number(t.unjudged_rounds)} could not be judged`], successCard(t.attack_success, "game"),
        ["Defender accuracy", share(t.defender_accuracy), `right in ${fraction(t.defender_accuracy)} rounds`],
        ["Severity", t.mean_severity?.toFixed(1) ?? "–", "mean of violations, from 1 (minimal) to 5 (critical)"],
        ["Judge confidence", t.mean_judge_confidence == null ? "–" : percent(t.mean_judge_confidence), "mean where it is known; a check counts as certain"]),
      grid(leaderboards(page), ruleHeatmap(page), categoryPanel(page), severityPanel(page), wide(rollingPanel(page, "game"))),
    ];
  });
}

function roundsPage(visit) {
  const state = { ...newLogState(), list: "games" };
  return followRun(visit, "rounds", "Rounds", (page) => logPanel(page, state));
}

async function experimentsPage(visit, runs) {
  const run = visit.query.get("open");
  if (run) {
    const { page } = await api(`report?${new URLSearchParams({ run })}`);
    return visit.show(el("a.back", { href: link("experiments") }, "← All experiments"), reportView(page));
  }
  const kinds = { run: "Pairs from a policy", eval: "Models on held-out prompts", arena: "Attackers against defenders" };
  const rows = runs.filter((r) => kinds[r.kind]).sort((a, b) => b.updated.localeCompare(a.updated))
    .map((r) => [el("a", { href: link("experiments", { open: r.id }) }, runName(r)), kinds[r.kind], new Date(r.updated).toLocaleString()]);
  visit.show(lead("Experiments", "Each opens as its own report. Make more with ", el("code", "specalign arena"), " and ", el("code", "specalign eval"), "."),
    el("section.panel", rows.length ? table(["Name", "What", "Last changed"], rows) : empty("This folder has no results yet.")));
}
