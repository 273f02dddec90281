// Every page works without this. It adds confirmations, "select all" and live updates.

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (target.id !== "all") return;
  for (const box of target.form.querySelectorAll("[name=pick]")) box.checked = target.checked;
});

const regions = document.querySelectorAll("[data-live]");

async function refresh() {
  const response = await fetch(location.href, { redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  page.querySelectorAll("[data-live]").forEach((fresh, i) => {
    const region = regions[i];
    // Replacing what is being pressed or selected would lose the click or the selection.
    if (region.isEqualNode(fresh) || region.matches(":active") || !getSelection().isCollapsed) return;
    const focused = region.contains(document.activeElement) && document.activeElement;
    region.replaceChildren(...fresh.childNodes);
    if (!focused) return;
    const same = (other) => (focused.id ? other.id === focused.id : other.href === focused.href);
    [...region.querySelectorAll("a, button")].find(same)?.focus({ preventScroll: true });
  });
}

async function follow() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * Number(regions[0].dataset.live)));
    if (document.hidden) continue;
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
}

if (regions.length > 0) follow();
