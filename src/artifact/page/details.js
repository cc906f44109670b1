// The side panel about the selected node or column.

function heading(title, chip, onClose) {
  return html("div", { class: "heading" }, html("h2", {}, breakable(title)), chip,
    button({ class: "close", "aria-label": "Close" }, "×", onClose));
}

function columnEntry(column) {
  const hasLineage = inputsOf(column).length > 0 || column.outputs.length > 0 ||
    column.node.children.some((child) => child.untraced);
  return [
    html(hasLineage ? "a" : "div", { class: "column", ...(hasLineage && { href: addressOf(column.node, column) }) },
      html("span", { class: "name" }, breakable(column.name)), html("span", { class: "note" }, column.type)),
    markdown(column.description),
  ];
}

function untracedRemark({ untraced }) {
  return untraced && html("p", { class: "hint" }, `Its columns were not traced: ${untraced}`);
}

function ownerText({ owner }) {
  return [owner?.name, owner?.email].flat().filter(Boolean).join(", ");
}

function declaration(node) {
  return factList({
    Kind: node.kind,
    Relation: node.relation,
    Owner: ownerText(node),
    URL: node.url && webLink(String(node.url)),
    Maturity: node.maturity,
    Source: markdown(node.source_description),
    Loader: node.loader,
    Group: node.group,
    Tags: node.tags.join(", "),
    File: node.file,
    Id: node.id,
  });
}

// The SQL is that of the result shown, so a node that did not compile has only its code.
function codeSections({ code, result }) {
  const sql = result?.compiled_sql;
  return [
    sql && section(`SQL of ${runName(result.run)}`, sqlBlock(sql)),
    code && code.trim() !== sql?.trim() && section("Code", sqlBlock(code)),
  ];
}

function nodeDetails(node, data) {
  const chip = node.tone !== "idle" && html("span", { class: `chip ${node.tone}` }, node.state);
  return [
    heading(node.label, chip, () => select()),
    markdown(node.description),
    outcome(node, data),
    section("Tested", node.isTest && listOf(node.subjects, nodeLink)),
    section("Definition", declaration(node)),
    section("Columns", untracedRemark(node), listOf(node.columns, columnEntry)),
    section("Tests", listOf(node.tests, nodeLink)),
    section("Reads", listOf(node.parents.filter((parent) => !node.subjects.includes(parent)), nodeLink)),
    section("Read by", listOf([...node.children, ...node.readingTests], nodeLink)),
    codeSections(node),
  ];
}

function columnLink({ node, column, kind }) {
  return html("a", { class: "column", href: addressOf(node, column) },
    html("span", { class: "name" }, html("span", { class: "owner" }, breakable(node.label), column && "."), column && breakable(column.name)),
    html("span", { class: "note" }, kind));
}

function columnDetails(column) {
  const ends = (links, side) => listOf(links.map((link) => ({ ...link[side], kind: link.kind })), columnLink);
  const isValue = (link) => !isFilter(link);
  return [
    heading(column.name, null, () => select(column.node)),
    nodeLink(column.node),
    markdown(column.description),
    factList({ Type: column.type }),
    section("May go on through", listOf(gapsAround(column), (node) => [nodeLink(node), untracedRemark(node)])),
    section("Comes from", ends(column.inputs.filter(isValue), "from")),
    section("Begins in", listOf(farEnds(column, "from"), columnLink)),
    section("Feeds", ends(column.outputs.filter(isValue), "to")),
    section("Ends in", listOf(farEnds(column, "to"), columnLink)),
    section("Its rows are chosen by", ends(inputsOf(column).filter(isFilter), "from")),
    section("Chooses the rows of", ends(column.outputs.filter(isFilter), "to")),
  ];
}
