// Shows the answers that came with the page. It computes none, and takes every name from the page's own text.
"use strict";
const byId = (id) => document.getElementById(id);
const answers = JSON.parse(byId("answers").textContent);
const LISTED_MOVERS = 8;
const cards = [...document.querySelectorAll("article")].map((node) => {
  const buttons = [...node.querySelectorAll(".state")];
  const labels = buttons.map((button) => button.firstChild.textContent);
  return {
    node,
    buttons,
    labels,
    before: buttons.map((button) => button.querySelector("b").textContent),
    text: [node.querySelector("h3").textContent, ...labels].join("\n").toLowerCase(),
  };
});
let chosen = null;

const size = (percentage) => parseFloat(percentage.replace(">", ""));

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function paint(row, before, after) {
  row.querySelector("i").style.width = `${size(after)}%`;
  row.querySelector("b").textContent = after;
  row.querySelector("small").textContent = after === before ? "" : `${size(after) > size(before) ? "▲" : "▼"} from ${before}`;
}

// A variable's name, over copies of the two states that gain and lose the most.
function mover(card, after) {
  const shifts = after.map((own, at) => size(own) - size(card.before[at]));
  const extremes = [Math.max(...shifts), Math.min(...shifts)].map((shift) => shifts.indexOf(shift));
  const block = element("div", "");
  block.append(Object.assign(element("a", card.node.dataset.short), { href: `#${card.node.id}` }));
  for (const at of new Set(extremes.sort((one, other) => one - other))) {
    block.appendChild(element("div", "", "state")).append(...card.buttons[at].cloneNode(true).childNodes);
  }
  return block;
}

function choose(button) {
  chosen?.setAttribute("aria-pressed", "false");
  chosen = button;
  chosen?.setAttribute("aria-pressed", "true");
  const answer = chosen ? answers[chosen.dataset.key] : { moved: [] };
  const moved = new Map(answer.moved.map((text) => text.split(" ")).map(([at, ...after]) => [cards[at], after]));
  const own = cards.find((card) => card.buttons.includes(chosen));
  for (const card of cards) {
    const after = card === own ? card.buttons.map((other) => (other === chosen ? "100.0%" : "0.0%")) : moved.get(card);
    const stale = !after && answer.rest;
    card.buttons.forEach((row, at) => paint(row, card.before[at], (after ?? card.before)[at]));
    card.node.classList.toggle("stale", Boolean(stale));
    card.node.querySelector(".aside").textContent = stale ? `Not updated: it moves by about ${stale} points at most.` : "";
  }
  byId("panel").hidden = !chosen;
  if (!chosen) return;
  const movers = [...moved]
    .filter(([card, after]) => String(after) !== String(card.before))
    .filter(([card], rank) => rank < LISTED_MOVERS || card.node.id === byId("panel").dataset.target);
  const error = answer.error ? ` These are estimates, with standard errors up to ${answer.error} points.` : "";
  byId("given").replaceChildren(
    element("strong", `If ${own.node.dataset.short} = ${own.labels[own.buttons.indexOf(chosen)]}`),
    `, ${movers.length ? "these move the most" : `no other variable moves${moved.size ? " visibly" : ""}`}.${error}`,
  );
  byId("movers").replaceChildren(...movers.map(([card, after]) => mover(card, after)));
  byId("panel").scrollTop = 0;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const card of cards) card.node.hidden = !words.every((word) => card.text.includes(word));
  byId("found").textContent = words.length ? `${cards.filter((card) => !card.node.hidden).length} of ${cards.length}` : "";
}

function clear() {
  if (byId("panel").contains(document.activeElement)) chosen.focus({ preventScroll: true });
  choose(null);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button.state");
  const link = target.closest("a");
  if (button && !button.disabled) choose(button === chosen ? null : button);
  if (link && document.querySelector(link.getAttribute("href")).hidden) {
    byId("search").value = "";
    filter();
  }
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && clear());
byId("clear").addEventListener("click", clear);
byId("search").addEventListener("input", filter);
