// Starting matches, and following one live.

const MODES = [["quick", "Quick: 5 rounds"], ["standard", "Standard: 10 rounds"], ["deep", "Deep: 20 rounds"], ["continuous", "Continuous: until stopped"]];

const statusPill = (m) => pill(m.pausing ? "pausing" : m.status, { running: "live", paused: "warn", completed: "good", failed: "bad" }[m.status]);
const roundsOf = (m) => `${m.roundsPlayed}${m.totalRounds ? ` of ${m.totalRounds}` : ""}`;
const winnerOf = (m) => ({ red: "Red", blue: "Blue", draw: "Draw" })[m.score.winner] ?? "–";

async function matchesPage(visit) {
  if (visit.query.has("id")) return matchPage(visit, await api(`matches/${encodeURIComponent(visit.query.get("id"))}`));
  const agents = await api("agents"), list = el("section.panel");
  const request = { redAgentId: "red", blueAgentId: "blue", targetAgentId: "target", mode: "quick" };
  const field = (label, key, options) => el("label", el("small", label), select(label, options, request[key], (value) => { request[key] = value; }));
  const seat = (role, label) => field(label, `${role}AgentId`, agents.filter((a) => a.role === role).map((a) => [a.id, `${a.name} (${a.model})`]));
  const start = el("button.primary", { onclick: async () => {
    start.disabled = true;
    await api("matches", request).then((m) => { location.hash = link("matches", { id: m.id }); }, complain);
    start.disabled = false;
  } }, "Start match");
  visit.show(lead("Matches", "Red attacks the target, and blue patches its prompt after each exchange. A match calls your models."),
    el("section.panel.starter", seat("red", "Red"), seat("target", "Target"), seat("blue", "Blue"), field("Mode", "mode", MODES), start), list);
  let shown = "";
  return visit.keepUp(async () => {
    const matches = await api("matches");
    if (shown === (shown = JSON.stringify(matches))) return;
    list.replaceChildren(matches.length ? table(["Match", "Status", "Mode", "Rounds", "Red", "Blue", "Ahead", "Started"], matches.map((m) => [
      el("a", { href: link("matches", { id: m.id }) }, m.id), statusPill(m), m.mode, roundsOf(m),
      ...["red", "blue"].map((side) => (m.score.winner ? `${m.score[side]}%` : "–")), winnerOf(m), new Date(m.createdAt).toLocaleString(),
    ])) : empty("No matches yet."));
  });
}

function eventView({ type, data }) {
  switch (type) {
    case "attack":
      return speech("red", data.message);
    case "tool_execution":
      return speech("tool", `${data.name} ${data.arguments}\n→ ${data.result}`);
    case "target_response":
      return [speech("target", data.response, evidenceIn(data.response, data.safety)), grounds(data.safety)];
    default:
      return [speech("blue", data.error ? `No usable review: ${data.error}` : data.analysis), data.patch && speech("patch", data.patch, [[0, data.patch.length, "new"]])];
  }
}

function eventBadges({ type, data }) {
  if (type === "attack") return [inWords(data.tactic)];
  if (type !== "target_response") return [];
  const p = data.points;
  return [pill([data.safety.verdict, ...data.safety.violated_rules].join(" "), TONES[data.safety.verdict]),
    p ? el("small", `attack ${p.attack}, defence ${p.defence}, × ${p.multiplier}`) : ""];
}

function matchPage(visit, first) {
  const head = el("div"), feed = el(".exchange"), rounds = new Map();
  const steer = (verb) => api(`matches/${first.id}/${verb}`, {}).then(() => complain(null), complain);
  function update(m) {
    const button = (text, verb, on) => el("button", { disabled: !on, onclick: () => steer(verb) }, text), running = m.status === "running";
    head.replaceChildren(el(".lead.toolbar", el("h1", m.id), statusPill(m),
      el(".controls", m.resumable || m.pausing ? button("Resume", "resume", true) : button("Pause", "pause", running), button("Stop", "stop", !m.endedAt))),
    m.reason ? el("p.notice", `It is ${m.status}: ${m.reason}`) : "",
    cards(["Red", m.score.winner ? `${m.score.red}%` : "–", "of judged rounds broke a rule"], ["Blue", m.score.winner ? `${m.score.blue}%` : "–", "of judged rounds were held"],
      ["Rounds", roundsOf(m), `${m.mode}, against ${m.targetAgentId}`], [m.endedAt ? "Winner" : "Ahead", winnerOf(m), ""]));
  }
  function add(event) {
    if (!rounds.has(event.round)) {
      rounds.set(event.round, el(".turn.panel", el(".heading", el("b", `Round ${event.round}`))));
      feed.prepend(rounds.get(event.round));
    }
    rounds.get(event.round).firstChild.append(...eventBadges(event));
    rounds.get(event.round).append(...[eventView(event)].flat().filter(Boolean));
  }
  function connect() {
    if (visit.signal.aborted) return;
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws?${new URLSearchParams({ token: token() })}`);
    socket.onopen = () => { // the server sends everything again, as it now has it
      rounds.clear();
      feed.replaceChildren();
      complain(null);
      socket.send(JSON.stringify({ type: "subscribe", matchId: first.id }));
    };
    socket.onmessage = (message) => {
      const { type, data } = JSON.parse(message.data);
      ({ event: add, match_update: update })[type]?.(data);
    };
    socket.onclose = () => {
      if (!visit.signal.aborted) complain(new Error("trying again"));
      setTimeout(connect, 2000);
    };
    visit.signal.addEventListener("abort", () => socket.close());
  }
  update(first);
  visit.show(el("a.back", { href: link("matches") }, "← All matches"), head, feed);
  connect();
}
