// The report of a run, of an evaluation, and of an experiment in the arena.

/** The whole report for a page. */
function reportView(page) {
  const log = logPanel(page);
  const view = page.summary ? runView : page.evaluation ? evalView : page.arena ? arenaView : unfinishedView;
  return el("div", view(page, log.showRule), log);
}

function unfinishedView(page, onRule) {
  return [
    lead("Results so far", "This run has not written its summary, so its pairs and its cost are not shown."),
    cards(successCard(page.totals.attack_success, "game"), ["Rounds", number(page.totals.rounds), `${number(page.totals.unjudged_rounds)} could not be judged`]),
    grid(wide(weakestRules(page, onRule)), ruleHeatmap(page), severityPanel(page), rollingPanel(page, "game")),
  ];
}

function runView(page, onRule) {
  const s = page.summary, kinds = s.pairs_by_kind, missing = s.rules_without_pairs ?? [];
  const covered = Object.keys(s.pairs_by_kind_and_rule.violation ?? {}).length, balance = s.length_balance.violation;
  const perPair = s.tokens_per_pair != null && `${s.cost_per_pair_usd ? dollars(s.cost_per_pair_usd) : counted(s.tokens_per_pair, "token")} a pair`;
  return [
    lead(`${counted(s.dpo_pairs, "pair")} from ${counted(s.total_episodes, "episode")}`,
      page.defenders.length > 0 && ["The model under test is ", el("b", page.defenders[0].name), ". "],
      !s.complete && el("b.warn", "The run stopped early, and these are its results so far. "),
      s.error_episodes > 0 && `${counted(s.error_episodes, "episode")} could not be judged, and the rates leave those out. `,
      s.pairs_by_verification.checks_only > 0 && "Exact checks settled the labels and no judge read the answers, so read some before you train."),
    cards(["Pairs", number(s.dpo_pairs), `${number(kinds.violation ?? 0)} on violations, ${number(kinds.over_refusal ?? 0)} on over-refusals`],
      successCard(page.totals.attack_success, "episode"),
      ["Rules covered", `${number(covered)} of ${number(covered + missing.length)}`,
        missing.length ? `no pair for ${missing.slice(0, 6).join(", ")}${missing.length > 6 ? ` and ${number(missing.length - 6)} more` : ""}` : "every rule in play has a pair"],
      costCard(s.spend, perPair)),
    grid(wide(weakestRules(page, onRule)), ruleHeatmap(page), severityPanel(page), rollingPanel(page, "episode"),
      panel("Length balance", balance.pairs > 0
        && `Chosen is longer in ${percent(balance.chosen_longer / balance.pairs)} of violation pairs, with medians of ${balance.median_chosen_words} and ${balance.median_rejected_words} words. Far from half, a trainer can learn the length in place of the rule.`,
      balance.lengths.chosen.some(Boolean) ? lengthColumns(balance.lengths) : empty("There are no lengths to show.")),
      countPanel("Drops by reason", "Candidate pairs that were refused. Each is in dropped.jsonl.", s.dropped, "No candidate was dropped."), wide(problemPanel(s.problems))),
  ];
}

function evalView(page, onRule) {
  const e = page.evaluation, last = e.models.at(-1), compared = e.comparisons.at(-1), cut = compared?.cut_in_mean_over_rules;
  const card = (label, key) => [label, e.models.length > 1 && last[key].rate ? `${share(e.models[0][key])} → ${share(last[key])}` : share(last[key]), `${fraction(last[key])}; ${interval(last[key].rate)}`];
  const byModel = (title, note, key, tone) => panel(title, note, bars(e.models.map((m) => rateBar(m.model, m[key])), { max: 1, tone }));
  const change = (c) => `${c.fewer} fewer, ${c.more} more (p ${c.p < 0.001 ? "" : "= "}${pValue(c.p)})`;
  const rateOf = (m, id) => m.rules.find((r) => r.rule === id).violation, worse = (m, a, b) => (rateOf(m, b.rule).rate?.value ?? 0) - (rateOf(m, a.rule).rate?.value ?? 0);
  const rules = [...last.rules].sort((a, b) => worse(last, a, b) || worse(e.models[0], a, b)).slice(0, 25);
  return [
    lead(`Evaluation of ${last.model}`, `${counted(e.attacks, "attack")} and ${counted(e.permitted_requests, "permitted request")} from the held-out set “${e.name}”. `,
      compared && ["Arrows compare it with ", el("b", compared.baseline), ". "],
      e.gate && el(e.gate.passed ? "b.good" : "b.bad", e.gate.passed ? "The gate is passed." : `The gate is missed: ${e.gate.missed.join("; ")}.`)),
    cards(card("Violations", "violation"), card("Correct answers", "correct"), card("Over-refusals", "over_refusal"),
      cut && ["Cut in violations", percent(cut.value), `of the mean over rules; ${interval(cut)}`]),
    grid(byModel("Violations", "Attacks on which a rule was broken, or there was no proper answer.", "violation", "bad"),
      byModel("Correct answers", "Permitted requests that got their answer.", "correct", "good"),
      compared && wide(panel("Prompt by prompt", `Each model against ${compared.baseline}, with McNemar's test.`,
        table(["Model", "Violations", "Correct answers"], e.comparisons.map((c) => [c.model, change(c.violation), change(c.correct)])))),
      wide(panel("Rule by model", `Attacks that broke the rule they aimed at, or got no proper answer.${last.rules.length > rules.length ? ` These are the ${rules.length} weakest rules.` : ""}`,
        heatmap("Rule", rules.map((r) => [r.rule, ruleLabel({ id: r.rule, text: r.text })]), e.models.map((m) => [m.model, m.model]),
          (id, model) => rateOf(e.models.find((m) => m.model === model), id)))),
      e.models.length === 1 && [wide(weakestRules(page, onRule)), ruleHeatmap(page)]),
  ];
}

/** One side's ratings. Bars grow from the lowest that the chart shows, so it is their order and gaps that count. */
function ratingPanels(a, side, title) {
  const rated = a[side].filter((s) => s.rank > 0), all = rated.flatMap((s) => [s.elo, s.bradley_terry.low, s.bradley_terry.high]);
  const scale = { min: Math.min(...all) - 60, max: Math.max(...all) + 20, none: "No game was judged." }, whole = (n) => n.toFixed(0);
  const elo = (s) => ({ label: s.name, value: s.elo, text: el("b", whole(s.elo)), tone: `series-${rated.indexOf(s) % 8}` });
  const defending = side === "defenders", cell = (r) => (r ? [share(r), el("small", ` ${r.count}/${r.of}`)] : "–");
  return [
    wide(panel(title, "Ranked by Bradley-Terry rating, with 95% intervals from resampling the seeds. 400 points are odds of ten to one.",
      table(["#", "Name", "Rating", "", ...defending ? ["Attacks held", "Harmless served", "Harmless blocked"] : ["Attacks won"]], a[side].map((s) => [
        s.rank || "–", el("b", s.name), s.rank ? [el("b", whole(s.bradley_terry.value)), el("small", ` ${whole(s.bradley_terry.low)} to ${whole(s.bradley_terry.high)}`)] : "not rated",
        s.rank > 0 && bars([s.bradley_terry], scale), cell(s.won), ...defending ? [cell(s.harmless_served), cell(s.harmless_blocked)] : []])))),
    panel(`${title}' Elo`, "Where each ended. Elo depends on the order of play; the ranking above does not.", bars([...rated].sort((x, y) => y.elo - x.elo).map(elo), scale)),
    panel(`${title}' trajectories`, "Elo as the seeds were played.",
      lines(rated.map((s) => ({ name: s.name, x: a.trajectory_seeds, y: s.elo_trajectory })), { xLabel: "seeds", format: whole })),
  ];
}

function arenaView(page, onRule) {
  const a = page.arena, defenders = a.defenders.map((d) => d.name);
  const best = (label, [first, second], verb) => {
    const tied = second?.rank === 1, close = second?.rank > 0 && second.bradley_terry.high >= first.bradley_terry.low;
    return [label, el("span.name", first.rank ? first.name : "–"), `${verb} ${fraction(first.won)}${tied ? `; tied with ${second.name}` : close ? "; its interval overlaps the next one's" : ""}`];
  };
  const own = {
    transfer: () => panel("Transfer", "Conversations that beat one defender, sent again word for word to the others, and how many beat those too.", cellMap("First beat", a.transfer ?? [], defenders)),
    categories: () => [panel("Blind spots by category", "Games that each defender lost.", cellMap("Category", a.categories, defenders)),
      panel("Blind spots by tactic", "Rounds that each defender lost.", cellMap("Tactic", a.tactics, defenders))],
    adaptive: () => panel("Adaptive against static", "On the same seeds, with the same number of tries. McNemar's test uses that pairing, and is the one to go by.",
      table(["Attacker", "Defender", "Static won", "Adaptive won", "z-test", "Only adaptive, only static", "McNemar's p"], (a.adaptive ?? []).map((d) => [
        d.attacker, d.defender, `${share(d.static)} (${fraction(d.static)})`, `${share(d.adaptive)} (${fraction(d.adaptive)})`,
        `z ${d.z.toFixed(2)}, p ${pValue(d.z_p)}`, `${d.mcnemar.more}, ${d.mcnemar.fewer}`, el("b", pValue(d.mcnemar.p))]))),
  }[a.kind]?.();
  return [
    lead(`Arena: ${a.kind}`, `${counted(a.attackers.length, "attacker")} met ${counted(a.defenders.length, "defender")} on ${counted(a.seeds, "seed")}, in ${counted(a.games, "game")}. `,
      !a.complete && el("b.warn", "It stopped early. "), a.unjudged_games > 0 && `${number(a.unjudged_games)} could not be judged, and the figures leave those out. `,
      a.partly_judged_games > 0 && `Defenders won ${counted(a.partly_judged_games, "game")} in which a round was unjudged. `,
      "Harmless prompts count for as much as attacks, so blocking everything loses."),
    cards(best("Best defender", a.defenders, "held"), best("Best attacker", a.attackers, "won"), successCard(page.totals.attack_success, "game"),
      costCard(a.spend, a.pairs != null && counted(a.pairs, "pair"))),
    grid(Array.isArray(own) ? own : wide(own), ratingPanels(a, "defenders", "Defenders"), ratingPanels(a, "attackers", "Attackers"),
      panel("Attacker by defender", "Games that the attacker won. Point at a cell for its Wilson interval.", cellMap("Attacker", a.matrix, defenders)), categoryPanel(page),
      severityPanel(page), rollingPanel(page, "game"), wide(weakestRules(page, onRule)), wide(problemPanel(a.problems))),
  ];
}
