// The lineage as SVG that can be panned, zoomed and walked with the arrow keys.

const LONGEST_LABEL = 40;
const MARGIN = 28;
const ZOOM = { step: 1.3, least: 0.01, distant: 0.3, legible: 0.55, fitted: 1.1, most: 3 };
const DRAG_PIXELS = 4;

function shortLabel(node) {
  const letters = [...node.label];
  return letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : node.label;
}

function testSummary(node) {
  if (node.tests.length === 0) return "";
  const passed = node.tests.filter((test) => test.tone === "good").length;
  return worstTone(node.tests) === "idle" ? "" : `${passed}/${plural(node.tests.length, "test")}`;
}

function drawNode({ node, x, y, width, height }) {
  const shape = node.kind === "ephemeral" ? "ephemeral" : "";
  return svg("g", { class: `node ${node.tone} ${shape}`, transform: `translate(${x} ${y})`, "data-id": node.id },
    svg("title", {}, `${node.label}: ${node.result?.status ?? "not in this run"}`),
    svg("rect", { y: -height / 2, width, height, rx: node.type === "model" ? 6 : 14 }),
    svg("text", { class: "name", x: 11, y: -3 }, shortLabel(node)),
    svg("text", { class: "note", x: 11, y: 13 }, node.kind),
    node.tone !== "idle" && svg("text", { class: "mark", x: width - 9, y: -3 }, MARKS[node.tone]),
    testSummary(node) &&
      svg("text", { class: `tests ${worstTone(node.tests)}`, x: width - 9, y: 13 }, testSummary(node)));
}

function drawEdge({ from, bends, to }) {
  let path = `M${from.x + from.width} ${from.y}`;
  [from, ...bends, to].reduce((left, right) => {
    const middle = (left.x + left.width + right.x) / 2;
    path += `C${middle} ${left.y} ${middle} ${right.y} ${right.x} ${right.y}`;
    if (right !== to) path += `h${right.width}`;
    return right;
  });
  return svg("path", { class: "edge", d: path });
}

class Graph {
  constructor(element, select) {
    this.element = element;
    this.select = select;
    this.scene = element.appendChild(svg("g", {}));
    this.ruler = document.createElement("canvas").getContext("2d");
    this.ruler.font = `600 13px ${getComputedStyle(element).fontFamily}`;

    element.addEventListener("keydown", (event) => this.onKey(event));
    element.addEventListener("pointerdown", (event) => this.onPress(event));
    element.addEventListener("wheel", (event) => {
      const { left, top } = element.getBoundingClientRect();
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 500), event.clientX - left, event.clientY - top);
    }, { passive: false });
  }

  widthOf(node) {
    const measure = (text) => this.ruler.measureText(text).width;
    return Math.max(measure(shortLabel(node)) + 36, measure(node.kind + testSummary(node)) + 18);
  }

  draw(nodes) {
    this.layout = layOut(nodes, (node) => this.widthOf(node));
    const parts = [
      this.layout.edges.map((edge) => (edge.element = drawEdge(edge))),
      [...this.layout.boxes.values()].map((box) => (box.element = drawNode(box))),
    ];
    this.scene.replaceChildren(...parts.map((elements) => svg("g", {}, elements)));
  }

  // Dims what is not in the set, if there is one.
  highlight(selected, prominent) {
    this.selected = this.layout.boxes.get(selected);
    const isDimmed = (box) => prominent !== null && !prominent.has(box.node);
    for (const box of this.layout.boxes.values()) {
      box.element.classList.toggle("selected", box === this.selected);
      box.element.classList.toggle("dimmed", isDimmed(box));
    }
    for (const { from, to, element } of this.layout.edges) {
      element.classList.toggle("related", from === this.selected || to === this.selected);
      element.classList.toggle("dimmed", isDimmed(from) || isDimmed(to));
    }
  }

  moveTo(x, y, scale) {
    this.view = { x, y, scale };
    this.scene.classList.toggle("distant", scale < ZOOM.distant);
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  centre(x, y, scale) {
    const { clientWidth, clientHeight } = this.element;
    this.moveTo(clientWidth / 2 - x * scale, clientHeight / 2 - y * scale, scale);
  }

  zoom(factor, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const scale = Math.min(Math.max(this.view.scale * factor, ZOOM.least), ZOOM.most);
    const ratio = scale / this.view.scale;
    this.moveTo(x - (x - this.view.x) * ratio, y - (y - this.view.y) * ratio, scale);
  }

  fit() {
    const { boxes, width, top, bottom } = this.layout;
    if (boxes.size === 0) return this.moveTo(0, 0, 1);
    const scale = Math.min(ZOOM.fitted, (this.element.clientWidth - 2 * MARGIN) / width,
      (this.element.clientHeight - 2 * MARGIN) / (bottom - top));
    this.centre(width / 2, (top + bottom) / 2, Math.max(scale, ZOOM.least));
  }

  // Shows everything if that leaves the selected node legible, and otherwise its surroundings.
  frame() {
    this.fit();
    if (this.selected && this.view.scale < ZOOM.legible)
      this.centre(this.selected.x + this.selected.width / 2, this.selected.y, 1);
  }

  neighbour(key) {
    const { boxes, columns } = this.layout;
    const here = this.selected;
    if (!here) return boxes.values().next().value;
    const candidates = {
      ArrowLeft: here.node.parents.map((node) => boxes.get(node)),
      ArrowRight: here.node.children.map((node) => boxes.get(node)),
      ArrowUp: columns[here.column].filter((box) => box.y < here.y),
      ArrowDown: columns[here.column].filter((box) => box.y > here.y),
    }[key];
    const distance = (box) => Math.abs(box.y - here.y);
    return candidates.filter((box) => box?.node).sort((a, b) => distance(a) - distance(b))[0];
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "+" || event.key === "=") this.zoom(ZOOM.step);
    else if (event.key === "-") this.zoom(1 / ZOOM.step);
    else if (event.key === "0") this.fit();
    else if (event.key.startsWith("Arrow")) {
      const box = this.neighbour(event.key);
      if (box) this.select(box.node.id);
    } else return;
    event.preventDefault();
  }

  // A press that does not move is a click.
  onPress(press) {
    if (press.button !== 0) return;
    const { x, y, scale } = this.view;
    const listeners = new AbortController();
    const listen = (type, listener) => addEventListener(type, listener, { signal: listeners.signal });
    let hasMoved = false;

    listen("pointermove", (event) => {
      const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
      hasMoved ||= Math.hypot(dx, dy) > DRAG_PIXELS;
      if (hasMoved) this.moveTo(x + dx, y + dy, scale);
    });
    listen("pointercancel", () => listeners.abort());
    listen("pointerup", () => {
      listeners.abort();
      if (!hasMoved) this.select(press.target.closest(".node")?.dataset.id);
    });
  }
}
