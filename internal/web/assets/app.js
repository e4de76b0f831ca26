// The dashboard's frame: its routes, its requests, and what a page leaves behind.

const ROUTES = { overview: overviewPage, rounds: roundsPage, experiments: experimentsPage, matches: matchesPage, review: reviewPage };

/** The token lives in this tab only, and is sent as a header, so no other page can use it. */
const token = () => sessionStorage.getItem("token") ?? "";

class Refusal extends Error {}

/** A body makes it a POST. */
async function api(path, body) {
  const headers = { ...token() && { Authorization: `Bearer ${token()}` }, ...body && { "Content-Type": "application/json" } };
  const response = await fetch(`/api/${path}`, { headers, ...body && { method: "POST", body: JSON.stringify(body) } });
  const value = await response.json();
  if (!response.ok) throw Object.assign(new Refusal(value.error), { status: response.status });
  return value;
}

function complain(error) {
  const banner = document.getElementById("banner");
  banner.textContent = !error ? "" : error instanceof Refusal ? error.message : `The server does not answer (${error.message}).`;
  banner.hidden = !error;
}

/** One stay on a page. Whatever it starts ends when its signal does. */
class Visit {
  #leaving = new AbortController();
  signal = this.#leaving.signal;
  node = el("div");

  constructor(query) { this.query = query; }
  leave() { this.#leaving.abort(); }
  show(...content) { this.node.replaceChildren(el("div", content)); }

  /** Runs refresh now and then every two seconds, one at a time, and goes on through an outage. */
  async keepUp(refresh) {
    for (let failed = false; !this.signal.aborted; await new Promise((done) => setTimeout(done, 2000))) {
      if (document.hidden && this.node.hasChildNodes()) continue;
      try {
        await refresh();
        if (failed) complain(null);
        failed = false;
      } catch (error) {
        if (!this.signal.aborted) complain(error);
        failed = true;
      }
    }
  }
}

const link = (route, query = {}) => `#${route}?${new URLSearchParams(query)}`;

function signIn(visit) {
  const input = el("input", { type: "password", "aria-label": "Token", autofocus: true });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", input.value.trim());
    dispatchEvent(new Event("hashchange"));
  };
  visit.show(lead("This server needs its token", token() ? "That was not it. " : "", "It is the one that serve was started with."),
    el("form.filters", { onsubmit }, input, el("button.primary", "Open")));
}

addEventListener("DOMContentLoaded", () => {
  const main = el("main"), nav = el("nav");
  let visit;
  async function route() {
    const [typed, search] = location.hash.slice(1).split("?"), name = Object.hasOwn(ROUTES, typed) ? typed : "overview";
    visit?.leave();
    const own = (visit = new Visit(new URLSearchParams(search))), run = own.query.get("run");
    const carried = (to) => (run && (to === "overview" || to === "rounds") ? { run } : {});
    nav.replaceChildren(...Object.keys(ROUTES).map((to) => el("a", { href: link(to, carried(to)), "aria-current": to === name && "page" }, to)));
    main.replaceChildren(el("p.notice", { id: "banner", role: "alert", hidden: true }), own.node);
    try {
      await ROUTES[name](own, await api("runs"));
    } catch (error) {
      if (error.status === 401) signIn(own);
      else if (!own.signal.aborted) complain(error);
    }
  }
  document.body.append(masthead(nav), main);
  addEventListener("hashchange", route);
  route();
});
