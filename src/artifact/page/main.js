// Ties the panels together. The address names the selected node, so links and Back work.

// In a larger graph, selecting a node hides what is not its lineage.
const MOST_SHOWN_AT_ONCE = 60;

function showHeader({ project, target, run, nodes }, search) {
  const parts = [`target ${target}`];
  if (run) {
    const time = new Date(run.started_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    parts.push(`${run.command} #${run.run_id}: ${run.status} in ${duration(run.seconds)}`, time);
  } else parts.push("not run yet");
  document.title = `${project}: lineage`;
  document.getElementById("project").textContent = project;
  document.getElementById("run").textContent = parts.join(" · ");

  for (const [status, tone] of Object.entries(TONES)) {
    const count = nodes.filter((node) => node.result?.status === status).length;
    if (count === 0) continue;
    const button = html("button", { class: tone }, `${MARKS[tone]} ${count} ${status}`);
    button.addEventListener("click", () => search.find(`status:${status.split(" ")[0]}`));
    document.getElementById("totals").append(button);
  }
}

function start() {
  const element = (id) => document.getElementById(id);
  const data = JSON.parse(element("data").textContent);
  const byAddress = new Map([...linkNodes(data.nodes)].map(([id, node]) => [`#${encodeURIComponent(id)}`, node]));
  const drawn = data.nodes.filter((node) => node.is_drawn);
  const graph = new Graph(element("graph"), select);
  const timeline = new Timeline(element("timeline"), data.run, data.nodes, select);
  const search = new Search(data.nodes, select, highlight);
  let selected;
  let lineage = null;
  let isWholeDrawn = false;

  function select(id) {
    location.hash = id ? encodeURIComponent(id) : "";
  }

  function highlight() {
    graph.highlight(selected?.isTest ? selected.parents[0] : selected, lineage ?? search.found);
    search.highlight(selected);
    timeline.highlight(selected);
  }

  function show() {
    const hadFocus = element("details").contains(document.activeElement);
    selected = byAddress.get(location.hash);
    lineage = selected ? lineageOf(selected) : null;
    showDetails(element("details"), selected, select);
    if (hadFocus) element(selected ? "details" : "graph").focus();

    const isIsolated = lineage !== null && element("isolate").checked;
    if (isIsolated || !isWholeDrawn) graph.draw(drawn.filter((node) => !isIsolated || lineage.has(node)));
    isWholeDrawn = !isIsolated;
    highlight();
    graph.frame();
  }

  showHeader(data, search);
  element("isolate").checked = drawn.length > MOST_SHOWN_AT_ONCE;
  element("isolate").addEventListener("change", show);
  element("zoom-in").addEventListener("click", () => graph.zoom(ZOOM.step));
  element("zoom-out").addEventListener("click", () => graph.zoom(1 / ZOOM.step));
  element("fit").addEventListener("click", () => graph.fit());
  addEventListener("hashchange", show);
  addEventListener("resize", () => graph.frame());
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search.input) search.input.focus();
    else if (event.key === "Escape" && search.found) search.find("");
    else if (event.key === "Escape") select();
    else return;
    event.preventDefault();
  });
  show();
}

// The scripts are joined in the order of their names, so nothing may run before all are read.
addEventListener("DOMContentLoaded", start);
