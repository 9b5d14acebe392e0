// Keeps a page current: asks for it again, and swaps the [data-live] regions that changed.
"use strict";

const EVERY_MS = 1000;
const HIDDEN_EVERY_MS = 15000;
const source = document.body.dataset.source;
const regions = (page) => [...page.querySelectorAll("[data-live]")];
const focusable = (node) => [...node.querySelectorAll("a, button, summary, input, select, textarea, pre")];
// As the server sent them, since opening an entry or typing changes the page's own copy.
const sent = new Map(regions(document).map((region) => [region.id, region.outerHTML]));
const touched = new WeakSet(document.querySelectorAll("form[data-typed]"));
const boxes = () => [...document.querySelectorAll(".choose input")];
const tickedNow = () => boxes().filter((box) => box.checked).map((box) => box.value);
// Back and reload draw the page anew. The tab keeps its ticks, by task, and the id under which the server
// knows a form that it has already been sent.
const here = location.pathname + location.search;
const isAgain = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
const kept = (isAgain && JSON.parse(sessionStorage.getItem(here))) || { drawn: crypto.randomUUID(), ticked: tickedNow() };
const keep = () => sessionStorage.setItem(here, JSON.stringify(kept));
let version = "";
let timer;

const touchedIn = (region) => [...region.querySelectorAll("form")].filter((form) => touched.has(form));

function showTicks() {
  const bar = document.getElementById("integrate");
  if (!bar) return;
  const names = [];
  for (const box of boxes()) {
    box.checked = kept.ticked.includes(box.value);
    if (box.checked) names.push(box.dataset.name);
  }
  const list = document.getElementById("ticked");
  if (list.textContent !== names.join("\n")) list.textContent = names.join("\n");
  document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`);
}

// A half-written answer stays for as long as its question does.
function isHeld(region, fresh) {
  const forms = touchedIn(region);
  if (forms.length) return forms.every((form) => form.id && fresh.querySelector(`form#${form.id}`));
  const selection = getSelection();
  return !selection.isCollapsed && region.contains(selection.anchorNode);
}

// When the question goes, the words are put above whatever takes its place.
function rescue(form, region) {
  const notice = document.getElementById("moved-on").content.firstElementChild.cloneNode(true);
  const written = [...form.querySelectorAll("textarea, input:checked, input:not([type])")];
  const words = written.map((field) => field.value).filter(Boolean);
  if (words.length) notice.querySelector("pre").textContent = words.join("\n");
  else notice.querySelector("pre").remove();
  region.before(notice);
}

function swap(region, fresh) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  const anchor = focused?.closest("[id]");
  const place = focused && focusable(anchor).indexOf(focused);
  const scrolled = [];
  for (const details of region.querySelectorAll("details[id]")) {
    const twin = fresh.querySelector(`details#${details.id}`);
    if (!twin) continue;
    twin.open = details.open;
    scrolled.push([twin.querySelector("pre"), details.querySelector("pre")?.scrollTop]);
  }
  for (const form of touchedIn(region)) rescue(form, region);
  region.replaceWith(fresh);
  for (const [pre, top] of scrolled) if (pre && top) pre.scrollTop = top;
  // Never onto a decision's button: the next key press would answer a question that nobody has read.
  const again = anchor && region.id !== "decision" && document.getElementById(anchor.id);
  if (again) (place < 0 ? again : focusable(again)[place])?.focus({ preventScroll: true });
}

function apply(page) {
  const fresh = regions(page);
  const isStill = "still" in document.body.dataset;
  if (!isStill) document.title = page.title;
  if (!isStill && fresh.map((region) => region.id).join() !== [...sent.keys()].join()) {
    sent.clear();
    for (const region of fresh) sent.set(region.id, region.outerHTML);
    document.getElementById("pulse").replaceWith(page.getElementById("pulse"));
    document.querySelector("main").replaceWith(page.querySelector("main"));
    return true;
  }
  let complete = true;
  for (const region of fresh.filter((region) => sent.get(region.id) !== region.outerHTML)) {
    const shown = document.getElementById(region.id);
    if (isHeld(shown, region)) {
      complete = false;
    } else {
      sent.set(region.id, region.outerHTML);
      swap(shown, region);
    }
  }
  return complete;
}

async function refresh() {
  let reached = false;
  try {
    const response = await fetch(source, { headers: version ? { "If-None-Match": version } : {} });
    reached = response.ok || response.status === 304;
    if (response.ok) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      version = apply(page) ? response.headers.get("ETag") : "";
      showTicks();
    }
  } catch (error) {
    console.warn(error);
  }
  document.getElementById("offline").hidden = reached;
  document.getElementById("pulse").hidden = !reached;
  clearTimeout(timer);
  timer = setTimeout(refresh, document.hidden ? HIDDEN_EVERY_MS : EVERY_MS);
}

document.addEventListener("input", (event) => event.target.form && touched.add(event.target.form));
document.addEventListener("keydown", (event) => {
  const form = event.target.form;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    // The button that sends the words, which on a plan is not the one that approves it.
    form.requestSubmit(form.querySelector("button[value=answer]") ?? form.querySelector("button"));
  }
});
document.addEventListener("change", (event) => {
  if (!event.target.matches(".choose input")) return;
  kept.ticked = tickedNow();
  keep();
  showTicks();
  event.target.closest("li").scrollIntoView({ block: "nearest" });
});
// The second half of a double click lands on whatever the first has brought there, even on another page.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("a, button, summary")) event.preventDefault();
});
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  const address = new URL(form.action);
  address.searchParams.set("drawn", kept.drawn);
  form.action = address;
});
addEventListener("resize", showTicks);
showTicks();
keep();
timer = setTimeout(refresh, EVERY_MS / 4);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
