// The search box and its list of matches, which the arrow keys go through.

const MOST_LISTED = 300;

function searchText(node) {
  const columns = node.columns.flatMap((column) => [column.name, column.description]);
  return [node.label, node.kind, node.file, node.description, node.tags, columns].flat().join("\n").toLowerCase();
}

class Search {
  constructor(nodes, select, onChange) {
    this.input = document.getElementById("search");
    this.list = document.getElementById("matches");
    this.count = document.getElementById("match-count");
    this.nodes = [...nodes].sort((a, b) => a.label.localeCompare(b.label, "en", { numeric: true }));
    this.texts = new Map(nodes.map((node) => [node, searchText(node)]));
    this.select = select;
    this.onChange = onChange;
    this.update();

    this.input.addEventListener("input", () => this.find(this.input.value));
    this.input.addEventListener("keydown", (event) => this.onKey(event));
    this.list.addEventListener("click", ({ target }) => {
      if (target.closest("li")) select(target.closest("li").dataset.id);
    });
  }

  find(query) {
    this.input.value = query;
    this.update();
    this.onChange();
  }

  matches(node, word) {
    if (word.startsWith("status:")) return node.result?.status.startsWith(word.slice("status:".length));
    return this.texts.get(node).includes(word);
  }

  // The best matches come first: by the whole name, by a part of it, by anything else; tests last.
  update() {
    const query = this.input.value.trim().toLowerCase();
    const rank = ({ label, is_drawn }) => [
      label.toLowerCase() === query, is_drawn && label.toLowerCase().includes(query), is_drawn, true,
    ].indexOf(true);
    const found = this.nodes
      .filter((node) => query ? query.split(/\s+/).every((word) => this.matches(node, word)) : node.is_drawn)
      .sort((a, b) => rank(a) - rank(b));

    // The graph has no tests, so one that matches stands for what it reads.
    this.found = query ? new Set(found.flatMap((node) => node.isTest ? node.parents : node)) : null;
    this.listed = found.slice(0, MOST_LISTED);
    this.count.textContent = (found.length > MOST_LISTED ? `First ${MOST_LISTED} of ` : "") + plural(found.length, "node");
    this.list.replaceChildren(...this.listed.map((node, index) =>
      nodeRow("li", { id: `match-${index}`, role: "option", "data-id": node.id }, node, node.kind)));
  }

  highlight(selected) {
    this.position = this.listed.indexOf(selected);
    [...this.list.children].forEach((item, index) => item.setAttribute("aria-selected", index === this.position));
    const item = this.list.children[this.position];
    this.input.setAttribute("aria-activedescendant", item?.id ?? "");
    item?.scrollIntoView({ block: "nearest" });
  }

  onKey(event) {
    const position = { ArrowDown: this.position + 1, ArrowUp: this.position - 1, Enter: Math.max(this.position, 0) };
    const node = this.listed[position[event.key]];
    if (!node) return;
    event.preventDefault();
    this.select(node.id);
  }
}
