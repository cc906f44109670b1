// Markdown as elements. Markup in the text stays text, and a link can only lead to the web or to mail.

// Deeper quotes, lists and emphasis are shown as they are written.
const DEEPEST_MARKDOWN = 12;

// The lengths are bounded, so that a text full of unclosed marks takes no quadratic time.
const INLINE_MARK = new RegExp([
  /\\(?<escaped>[!-/:-@[-`{-~])/,
  /(?<ticks>`{1,3})(?<code>[^]{1,999}?)\k<ticks>/,
  /!?\[(?<label>[^[\]]{0,999})\]\((?<url>(?:[^\s()]|\([^\s()]{0,99}\)){1,999})(?: "[^"]{0,999}")?\)/,
  /<(?<enclosed>https?:\/\/[^\s<>]{1,999})>|(?<bare>https?:\/\/[^\s<>]{0,999}[^\s<>.,:;!?)'"*_])/,
  /(?<stars>\*{1,3}|~~)(?<starred>[^\s*~](?:[^]{0,999}?[^\s*])??)\k<stars>(?!\*)/,
  /(?<![\p{L}\p{N}_])(?<lines>_{1,3})(?<underlined>[^\s_](?:[^]{0,999}?[^\s_])??)\k<lines>(?![\p{L}\p{N}_])/u,
  /(?<lineBreak>(?: {2}|\\)\n)/,
].map((pattern) => pattern.source).join("|"), "gu");

const LIST_MARK = /^ *(?:[-*+]|(\d{1,9})[.)]) +/;

// Any other scheme, such as javascript:, stays text.
function webLink(url, label = url, otherwise = url) {
  return /^(https?:\/\/|mailto:)/i.test(url)
    ? html("a", { class: "web", href: url, target: "_blank", rel: "noreferrer" }, label) : otherwise;
}

function emphasis(mark, content) {
  if (mark === "~~") return html("del", {}, content);
  return html(mark.length === 1 ? "em" : "strong", {}, mark.length === 3 ? html("em", {}, content) : content);
}

// The page loads nothing, so an image is a link to it.
function inlineElement(match, depth) {
  const { escaped, code, label, url, enclosed, bare, stars, starred, lines, underlined } = match.groups;
  if (escaped) return escaped;
  if (code) return html("code", {}, code.trim());
  if (url) return webLink(url, label === url || !label ? url : inlineMarkdown(label, depth + 1), match[0]);
  if (enclosed || bare) return webLink(enclosed ?? bare);
  if (stars || lines) return emphasis(stars ?? lines, inlineMarkdown(starred ?? underlined, depth + 1));
  return html("br", {});
}

function inlineMarkdown(text, depth) {
  const parts = [];
  let end = 0;
  for (const match of depth < DEEPEST_MARKDOWN ? text.matchAll(INLINE_MARK) : []) {
    parts.push(text.slice(end, match.index), inlineElement(match, depth));
    end = match.index + match[0].length;
  }
  return [parts, text.slice(end)];
}

// The lines that are left to read are kept last first, so that taking one is cheap.
function takeLines(lines, belongs) {
  const taken = [];
  while (lines.length > 0 && belongs(lines.at(-1))) taken.push(lines.pop());
  return taken;
}

function fencedCode(lines) {
  const fence = lines.pop().trim().slice(0, 3);
  const code = takeLines(lines, (line) => !line.trim().startsWith(fence));
  lines.pop();
  return html("pre", { tabindex: 0 }, code.join("\n"));
}

function markdownTable(lines, depth) {
  const [head, , ...body] = takeLines(lines, (line) => line.includes("|"));
  const row = (tag, line) => html("tr", {}, line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/)
    .map((cell) => html(tag, {}, inlineMarkdown(cell.trim(), depth))));
  return html("table", {}, row("th", head), body.map((line) => row("td", line)));
}

// An item goes on in the lines that are blank, or indented further than its mark.
function markdownList(lines, depth) {
  const indentOf = (line) => line.search(/\S/);
  const indent = indentOf(lines.at(-1));
  const start = lines.at(-1).match(LIST_MARK)[1];
  const items = [];
  for (let mark; (mark = lines.at(-1)?.match(LIST_MARK)) && !mark[1] === !start;) {
    const first = lines.pop().slice(mark[0].length);
    const rest = takeLines(lines, (line) => !line.trim() || indentOf(line) > indent);
    const inner = rest.map((line) => line.slice(Math.min(indentOf(line), mark[0].length)));
    items.push(html("li", {}, markdownBlocks([first, ...inner], depth + 1)));
  }
  return start ? html("ol", { start }, items) : html("ul", {}, items);
}

// For each kind of block: whether it begins at a line, and how to take it from the lines.
const MARKDOWN_BLOCKS = [
  [(line) => /^ *(```[^`]*$|~~~)/.test(line), fencedCode],
  [(line) => /^ {0,3}#{1,6} /.test(line),
    (lines, depth) => html("h4", {}, inlineMarkdown(lines.pop().replace(/^ *#+ +/, ""), depth))],
  [(line) => /^ {0,3}([-*_])( *\1){2,} *$/.test(line), (lines) => lines.pop() && html("hr", {})],
  [(line) => /^ {0,3}>/.test(line), (lines, depth) => html("blockquote", {}, markdownBlocks(
    takeLines(lines, (line) => /^ {0,3}>/.test(line)).map((line) => line.replace(/^ *> ?/, "")), depth + 1))],
  [(line) => LIST_MARK.test(line), markdownList],
  [(line, next = "") => line.includes("|") && /^[ |:-]+$/.test(next) && next.includes("|") && next.includes("-"),
    markdownTable],
];

function markdownBlocks(given, depth) {
  const lines = [...given].reverse();
  const blockAhead = () => depth < DEEPEST_MARKDOWN &&
    MARKDOWN_BLOCKS.find(([begins]) => begins(lines.at(-1), lines.at(-2)));
  const paragraph = () => html("p", {},
    inlineMarkdown(takeLines(lines, (line) => line.trim() && !blockAhead()).join("\n"), depth));
  const blocks = [];
  while (lines.length > 0) {
    if (!lines.at(-1).trim()) lines.pop();
    else blocks.push(blockAhead() ? blockAhead()[1](lines, depth) : paragraph());
  }
  return blocks;
}

function markdown(text) {
  return text && html("div", { class: "text" }, markdownBlocks(text.split(/\r?\n/), 0));
}
