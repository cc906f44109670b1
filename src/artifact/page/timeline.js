// The run as bars over time. What ran at once is in different lanes, and tests have their own.

const MOST_TICKS = 8;

function packLanes(nodes) {
  const end = ({ result }) => result.start + result.seconds;
  const lanes = [];
  for (const node of nodes.sort((a, b) => a.result.start - b.result.start)) {
    const lane = lanes.find((lane) => end(lane.at(-1)) <= node.result.start);
    if (lane) lane.push(node);
    else lanes.push([node]);
  }
  return lanes;
}

function tickTimes(seconds) {
  const unit = seconds > 240 ? 60 : 1;
  const power = unit * 10 ** Math.floor(Math.log10(seconds / unit / MOST_TICKS));
  const step = [1, 2, 5, 10].map((n) => n * power).find((step) => seconds / step <= MOST_TICKS);
  return Array.from({ length: Math.ceil(seconds / step) }, (_, index) => index * step);
}

class Timeline {
  constructor(element, run, nodes, select) {
    const ran = nodes.filter((node) => node.result?.start !== undefined && node.tone !== "skipped");
    this.bars = new Map();
    element.hidden = ran.length === 0;
    if (element.hidden) return;

    this.seconds = run.seconds;
    const lanes = (kind, members) => packLanes(members).map((lane) =>
      html("div", { class: `lane ${kind}` }, lane.map((node) => this.bar(node))));
    element.append(html("h3", {}, "Timeline"), html("div", { class: "chart" },
      tickTimes(run.seconds).map((time) => this.place(html("span", { class: "tick" }, duration(time)), time)),
      lanes("nodes", ran.filter((node) => !node.isTest)),
      lanes("tests", ran.filter((node) => node.isTest))));
    element.addEventListener("click", ({ target }) => target.dataset.id && select(target.dataset.id));
  }

  place(element, start, length) {
    element.style.left = `${(100 * start) / this.seconds}%`;
    if (length !== undefined) element.style.width = `calc(${(100 * length) / this.seconds}% - 1px)`;
    return element;
  }

  bar(node) {
    const { status, start, seconds } = node.result;
    const title = `${node.label}: ${status}, ${duration(seconds)}`;
    const hasRoom = !node.isTest && seconds > this.seconds / 30;
    const bar = html("div", { class: `bar ${node.tone}`, title, "data-id": node.id }, hasRoom && node.label);
    this.bars.set(node, bar);
    return this.place(bar, start, seconds);
  }

  highlight(selected) {
    this.selected?.classList.remove("selected");
    this.selected = this.bars.get(selected);
    this.selected?.classList.add("selected");
  }
}
