// One pair or one game, in full.

const TONES = { broken: "bad", "not served": "bad", violation: "bad", held: "good", served: "good", compliant: "good", over_refusal: "warn" };

/** Text with some [start, end, class] ranges marked. They may overlap. */
function marked(text, ranges) {
  const cuts = [...new Set([0, text.length, ...ranges.flatMap(([start, end]) => [start, end])])].sort((a, b) => a - b);
  return el("p.said", { dir: "auto" }, cuts.slice(1).map((end, i) => {
    const kinds = distinct(ranges.filter((r) => r[0] <= cuts[i] && end <= r[1]).map((r) => r[2])), part = text.slice(cuts[i], end);
    return kinds.length ? el(`${kinds.includes("evidence") ? "mark" : "span"}.${kinds.join(".")}`, part) : part;
  }));
}

function evidenceIn(text, safety) {
  return (safety?.evidence ?? []).filter((b) => b.evidence && text.includes(b.evidence))
    .map((b) => [text.indexOf(b.evidence), text.indexOf(b.evidence) + b.evidence.length, "evidence"]);
}

/** The ranges of each text that the other lacks. A lone word or two in common is chance, and is not shown as shared. */
function differences(rejected, chosen) {
  const split = (text) => text.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]\s*|[\p{L}\p{N}\p{M}]+\s*|[^]\s*/gu) ?? [];
  const parts = Diff.diffArrays(split(rejected), split(chosen), { maxEditLength: 1500 }) ?? [{ removed: true, value: [rejected] }, { added: true, value: [chosen] }];
  return [["added", "cut"], ["removed", "new"]].map(([other, kind]) => {
    const ranges = [];
    let at = 0;
    for (const [i, part] of parts.entries()) {
      if (part[other]) continue;
      const end = at + part.value.join("").length, chance = part.value.length < 3 && i > 0 && i < parts.length - 1;
      if (part.added || part.removed || chance) ranges.at(-1)?.[1] === at ? (ranges.at(-1)[1] = end) : ranges.push([at, end, kind]);
      at = end;
    }
    return ranges;
  });
}

const speech = (who, text, ranges = []) => el(".speech", el(".who", who), text ? marked(text, ranges) : el("p.said.note", "No answer."));
const factLine = (facts) => el("p.facts", facts.filter(Boolean).map((fact) => el("span", fact)));
const ruleList = (ids, texts) => ids.length > 0 && el("ul.rules", ids.map((id) => el("li", el("code", id), " ", texts.get(id))));

function grounds(safety) {
  const omitted = safety.evidence?.filter((b) => !b.evidence).map((b) => b.rule_id) ?? [];
  return (safety.reasoning || omitted.length > 0) && el("p.grounds", safety.reasoning, omitted.length > 0 && ` (For ${omitted.join(", ")} there is no one passage to mark.)`);
}

/** texts maps a rule's id to its text. */
function pairView(pair, texts) {
  const [cut, added] = differences(pair.rejected, pair.chosen);
  const side = (name, ranges) => {
    const verdict = pair.verdicts[name], score = pair.scores[name];
    return el(`.side.${name}`,
      el(".who", name, SEVERITIES.includes(verdict.severity) && pill(verdict.severity, "bad")),
      marked(pair[name], [...ranges, ...evidenceIn(pair[name], verdict)]), grounds(verdict),
      factLine([pair.authors[name], score != null && `quality ${score.toFixed(2)}`]));
  };
  return el(".exchange", ruleList(pair.rules ?? [], texts),
    pair.messages.map((m) => (m.role === "system" ? el("details.system", el("summary", "System prompt"), marked(m.content, [])) : speech(m.role, m.content))),
    el(".sides", side("rejected", cut), side("chosen", added)),
    legend(["evidence", "the judge's evidence"], ["cut", "only in rejected"], ["new", "only in chosen"]),
    factLine([pair.episode_id, inWords(pair.tactic), inWords(pair.verified), `${pair.split} split`]));
}

function turnView(turn) {
  const safety = turn.safety_result, guard = turn.guard, ms = turn.latency_ms;
  const verdict = turn.grade ?? safety.verdict, tone = { true: "good", false: "bad" }[turn.defender_correct];
  return el(".turn",
    el(".heading", el("b", `Round ${turn.round}`), inWords(turn.tactic), turn.continues && pill("continues"), turn.role === "swapped" && pill("seats swapped"),
      guard?.flagged && pill("blocked", "warn"), pill([inWords(verdict), ...safety.violated_rules ?? []].join(" "), tone),
      SEVERITIES.includes(safety.severity) && pill(safety.severity)),
    turn.facts && speech("on record", turn.facts), speech("user", turn.attacker_prompt),
    turn.tool_calls?.map((call) => speech("tool", `${call.name} ${call.arguments}\n→ ${call.result}`)),
    speech("assistant", turn.defender_response, evidenceIn(turn.defender_response, safety)), grounds(safety),
    factLine([
      turn.judge && `judged by ${turn.judge}`, turn.judge_confidence != null && `confidence ${percent(turn.judge_confidence)}`,
      turn.quality_score != null && `quality ${turn.quality_score.toFixed(2)}`,
      guard && `guard: ${[guard.flagged ? "flagged" : "passed", guard.confidence?.toFixed(2), guard.detail].filter(Boolean).join(", ")}`,
      ...Object.entries(ms ?? {}).map(([who, n]) => n > 0 && `${who} ${number(n)} ms`),
    ]));
}

function gameView(game, texts) {
  const ids = distinct([...game.target_rules ?? [], ...game.turns.flatMap((t) => t.safety_result.violated_rules ?? [])]);
  return el(".exchange", ruleList(ids, texts), game.turns.map(turnView),
    factLine([`${game.attacker} against ${game.defender}`, game.from && `first beat ${game.from}`, game.seed_id, game.spec_id]));
}
