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
let version = "";
let timer;

const touchedIn = (region) => [...region.querySelectorAll("form")].filter((form) => touched.has(form));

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
  for (const box of fresh.querySelectorAll("input[type=checkbox][id]")) {
    box.checked = document.getElementById(box.id)?.checked ?? false;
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
// A double click must not submit a task twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.inert) event.preventDefault();
  form.inert = form.method === "post";
  setTimeout(() => (form.inert = false), 3000);
});
timer = setTimeout(refresh, EVERY_MS / 4);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
