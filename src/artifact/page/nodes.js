// The project's nodes, and the small pieces that every panel shows of one.

const TONES = {
  "success": "good", "pass": "good", "warn": "warning", "skipped": "skipped",
  "error": "bad", "fail": "bad", "runtime error": "bad", "partial success": "bad",
};

// The worst first. A mark says it without colour.
const MARKS = { bad: "✕", warning: "!", skipped: "–", good: "✓", idle: "○" };

// Turns ids into nodes, which come parents first, and gives each its children and tests.
function linkNodes(nodes) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  for (const node of nodes) {
    node.parents = node.parents.map((id) => byId.get(id));
    node.children = [];
    node.tests = [];
    node.isTest = node.type === "test" || node.type === "unit_test";
    node.tone = TONES[node.result?.status] ?? "idle";
    node.kind = node.type === "model" ? node.materialized : node.type.replace("_", " ");
    for (const parent of node.parents) {
      if (node.isTest) parent.tests.push(node);
      else if (node.is_drawn) parent.children.push(node);
    }
  }
  return byId;
}

function reachable(node, direction) {
  const found = new Set([node]);
  for (const next of found) next[direction].forEach((other) => found.add(other));
  return found;
}

function lineageOf(node) {
  return new Set([...reachable(node, "parents"), ...reachable(node, "children")]);
}

function worstTone(nodes) {
  return Object.keys(MARKS).find((tone) => nodes.some((node) => node.tone === tone));
}

function duration(seconds) {
  if (seconds < 1) return `${+(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  return seconds < 120 ? `${+seconds.toFixed(1)} s` : `${+(seconds / 60).toFixed(1)} min`;
}

function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// Children that are strings become text nodes. Nothing on this page is parsed as HTML.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function nodeRow(tag, attributes, node, note) {
  return html(tag, { class: `row ${node.tone}`, title: node.label, ...attributes },
    html("span", { class: "mark", "aria-label": node.result?.status ?? "not run" }, MARKS[node.tone]),
    html("span", { class: "name" }, node.label),
    html("span", { class: "note" }, note));
}
