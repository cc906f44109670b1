// The panel about the selected node.

const KEYWORDS = `all and as asc between by case cast cross desc distinct else end except exists filter
  from full group having in inner intersect is join lateral left like limit not null on or order outer
  over partition qualify right select then union using values when where with`;

// Each group is the class of a span. Quoted names are matched so that nothing inside them is.
const SQL_TOKEN = new RegExp([
  /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))/.source,
  /(?<literal>'[^']*'|\b\d+(?:\.\d+)?\b)/.source,
  /(?<quoted>"[^"]*")/.source,
  `(?<keyword>\\b(?:${KEYWORDS.split(/\s+/).join("|")})\\b)`,
].join("|"), "gi");

function sqlBlock(text) {
  const sql = text.trim();
  const block = html("pre", { tabindex: 0 });
  let end = 0;
  for (const match of sql.matchAll(SQL_TOKEN)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    block.append(sql.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  block.append(sql.slice(end));
  return block;
}

function section(title, content) {
  return content && html("section", {}, html("h3", {}, title), content);
}

function listOf(items, show) {
  return items.length > 0 && html("ul", {}, items.map((item) => html("li", {}, show(item))));
}

function linkTo(node) {
  const note = node.result?.failures ? plural(node.result.failures, "row") : node.kind;
  return nodeRow("a", { href: `#${encodeURIComponent(node.id)}` }, node, note);
}

function columnEntry({ name, type, description }) {
  return [
    html("div", { class: "row" }, html("span", { class: "name" }, name), html("span", { class: "note" }, type)),
    description && html("p", { class: "text" }, description),
  ];
}

function facts(node) {
  const { result } = node;
  const pairs = Object.entries({
    Kind: node.kind,
    Relation: node.relation,
    File: node.file,
    Tags: node.tags.join(", "),
    Rows: result?.rows_affected?.toLocaleString("en"),
    Time: result && node.tone !== "skipped" && duration(result.seconds),
  });
  return html("dl", {}, pairs.filter(([, value]) => value)
    .flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

function showDetails(panel, node, select) {
  panel.hidden = !node;
  panel.replaceChildren();
  if (!node) return;

  const close = html("button", { class: "close", "aria-label": "Close" }, "×");
  const message = (node.tone === "bad" || node.tone === "warning") && node.result.message;
  close.addEventListener("click", () => select());
  fill(panel, {}, [
    html("div", { class: "row" }, html("h2", {}, node.label),
      node.result && html("span", { class: `chip ${node.tone}` }, node.result.status), close),
    message && html("pre", { class: `message ${node.tone}` }, message),
    node.description && html("p", { class: "text" }, node.description),
    facts(node),
    section("Columns", listOf(node.columns, columnEntry)),
    section("Tests", listOf(node.tests, linkTo)),
    node.sql ? section("Compiled SQL", sqlBlock(node.sql)) : node.code && section("Code", sqlBlock(node.code)),
    section("Reads", listOf(node.parents, linkTo)),
    section("Read by", listOf(node.children, linkTo)),
  ]);
  panel.scrollTop = 0;
}
