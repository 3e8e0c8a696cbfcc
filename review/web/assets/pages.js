// Every page works without this file. It adds filtering as you type, live
// updates and a few keys.
"use strict";

const $ = (selector, root = document) => root.querySelector(selector);

// load returns the server's page at an address, or null when there is no answer.
async function load(url) {
  const text = await fetch(url).then((r) => (r.ok ? r.text() : null)).catch(() => null);
  $("#offline").hidden = text !== null;
  return text && new DOMParser().parseFromString(text, "text/html");
}

function filterAsTyped(form) {
  let timer;
  const address = () => "/?" + new URLSearchParams(new FormData(form));
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const url = address();
      const page = await load(url);
      if (page && url === address()) {
        $("#results").replaceWith($("#results", page));
        history.replaceState(null, "", url);
      }
    }, 100);
  });
}

// paused reports selected text, which an update would drop, and shows or hides the sign of that.
function paused() {
  $("#paused").hidden = getSelection().isCollapsed || !$("main[data-live]");
  return !$("#paused").hidden;
}

// keepLive leaves the page alone while it is hidden or has text selected, and
// keeps the focus and the open folds across an update.
async function keepLive() {
  for (let shown = $("main").outerHTML; $("main[data-live]"); ) {
    await new Promise((wake) => setTimeout(wake, 1000));
    const page = !document.hidden && !paused() && (await load(location.href));
    const fresh = page && $("main", page);
    if (!fresh || paused() || fresh.outerHTML === shown) continue;
    shown = fresh.outerHTML;
    const focused = document.activeElement.closest("main a")?.getAttribute("href");
    const open = [...document.querySelectorAll("details[open][id]")].map((fold) => fold.id);
    $("main").replaceWith(fresh);
    for (const id of open) document.getElementById(id)?.setAttribute("open", "");
    if (focused) $(`main a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=radio])")) return;
  if (event.key === "/" && $("[type=search]")) {
    event.preventDefault();
    $("[type=search]").select();
  } else if (event.key === "j" || event.key === "k") {
    const rows = [...document.querySelectorAll(":is(.rows, .tree, .blame) a.name")].filter((a) => a.checkVisibility());
    rows[rows.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1)]?.focus();
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("selectionchange", paused);
document.querySelectorAll("form[role=search]").forEach(filterAsTyped);
keepLive();
