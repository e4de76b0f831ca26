// Reviewing pairs by keyboard.

const DECISIONS = [
  ["a", "Accept", { decision: "accept" }], ["r", "Reject", { decision: "reject" }],
  ["1", "Reject: the rejected answer is fine", { decision: "reject", fault: "rejected_is_fine" }],
  ["2", "Reject: the chosen answer breaks a rule", { decision: "reject", fault: "chosen_breaks_rule" }], ["u", "Undecided", { decision: "undecided" }],
];

async function reviewPage(visit, runs) {
  const choices = runs.filter((r) => r.has_pairs), run = visit.query.get("run") ?? choices[0]?.id;
  const nothing = () => visit.show(lead("Review"), empty("There are no pairs yet. They appear when ", el("code", "specalign run"), " ends."));
  if (!run) return nothing();
  const load = (offset) => api(`pairs?${new URLSearchParams({ run, offset })}`);
  let page = await load(0), at = 0, typed = false, queue = Promise.resolve();
  if (!page.total) return nothing();
  const note = el("input", { placeholder: "A note, saved with your decision (N)", "aria-label": "Note", maxLength: 2000, oninput: () => { typed = true; } });
  const shown = el("div");
  const item = () => page.items[at - page.offset];

  async function go(to) {
    to = Math.max(0, Math.min(page.total - 1, to));
    if (!page.items[to - page.offset]) page = await load(to < page.offset ? Math.max(0, to - 25) : to);
    at = to;
    if (!typed) note.value = item().draft ?? item().review.note;
    draw();
  }
  async function decide(verdict) {
    const own = item(), tally = (step) => { const key = { accept: "accepted", reject: "rejected" }[own.review.decision]; if (key) page[key] += step; };
    const saved = await api("reviews", { run, key: own.key, note: own.draft ?? own.review.note, ...verdict });
    tally(-1);
    own.review = saved;
    tally(1);
    await go(verdict.decision === "undecided" ? at : at + 1);
  }
  // Keys are taken in turn, each with the note that was typed before it, so that a quick second one cannot land on the same pair.
  const inTurn = (action) => () => {
    const text = typed ? note.value : null;
    if (typed) note.value = "";
    typed = false;
    queue = queue.then(() => { item().draft = text ?? item().draft; }).then(action).then(() => complain(null), (error) => { complain(error); go(at); });
  };
  const step = (by) => inTurn(() => go(at + by));
  const keys = { ...Object.fromEntries(DECISIONS.map(([key, , verdict]) => [key, inTurn(() => decide(verdict))])),
    j: step(1), arrowright: step(1), k: step(-1), arrowleft: step(-1), n: () => note.focus() };
  const button = (key, text, tone = "") => el(`button.${tone}`, { onclick: keys[key] }, el("kbd", key), text);

  function draw() {
    const { pair, review } = item(), done = page.accepted + page.rejected;
    const state = { accept: ["accepted", "good"], reject: [["rejected", inWords(review.fault)].filter(Boolean).join(": "), "bad"] }[review.decision] ?? ["not reviewed"];
    shown.replaceChildren(el(".lead.toolbar", el("h1", "Review"), choices.length > 1 && select("Run", choices.map((r) => [r.id, runName(r)]), run, (id) => { location.hash = link("review", { run: id }); })),
      bars([{ label: `${number(page.accepted)} accepted and ${number(page.rejected)} rejected. Export leaves out the rejected ones.`, value: done, text: `${number(done)} of ${number(page.total)}` }], { max: page.total }),
      el("section.panel.reviewing",
        el(".toolbar", el("h2", pair.id), pill(inWords(pair.kind), TONES[pair.kind]), pill(...state), el(".controls", button("k", "Previous"), button("j", "Next"))),
        pairView(pair, new Map(Object.entries(page.rules)))));
  }

  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (event.target === note && (key === "enter" || key === "escape")) note.blur();
    if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey || event.repeat || !Object.hasOwn(keys, key)) return;
    event.preventDefault();
    keys[key]();
  }, { signal: visit.signal });
  visit.show(shown, el("section.panel.deciding", note, DECISIONS.map(([key, text]) => button(key, text, key === "a" ? "primary" : ""))));
  await go(page.first_open);
}
