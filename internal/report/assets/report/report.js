addEventListener("DOMContentLoaded", () => {
  const page = JSON.parse(document.getElementById("data").textContent);
  document.body.append(masthead(el("span.where", `${page.kind} report`)), el("main", reportView(page)));
});
