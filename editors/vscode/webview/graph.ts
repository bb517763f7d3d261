// Lays out the server's DOT with Graphviz. Text from the file reaches the page only as text nodes.

import { instance } from "@viz-js/viz";
import type { FromGraph, ToGraph } from "../src/messages";

const ZOOM_STEP = 1.25;
const PADDING = 6;
const LARGEST_FIT = 1.4;
const SMALLEST_READABLE = 1;

const host = acquireVsCodeApi();
const viz = await instance();
const [title, canvas] = [element("title"), element("canvas")];
let shown: { function: string; dot: string; svg: SVGSVGElement } | undefined;
/** Undefined until the user zooms: the graph then follows the panel's size. */
let zoom: number | undefined;

function element(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

function post(message: FromGraph): void {
  host.postMessage(message);
}

function fit(): number {
  if (!shown) return 1;
  const { width, height } = shown.svg.viewBox.baseVal;
  return Math.min(LARGEST_FIT, (canvas.offsetWidth - 24) / width, (canvas.offsetHeight - 24) / height);
}

function scale(): number {
  return zoom ?? Math.max(fit(), SMALLEST_READABLE);
}

function resize(): void {
  if (!shown) return;
  const { width, height } = shown.svg.viewBox.baseVal;
  shown.svg.setAttribute("width", String(width * scale()));
  shown.svg.setAttribute("height", String(height * scale()));
}

/** Keeps the middle of the view where it is. */
function zoomTo(wanted: number): void {
  const x = (canvas.scrollLeft + canvas.clientWidth / 2) / canvas.scrollWidth;
  const y = (canvas.scrollTop + canvas.clientHeight / 2) / canvas.scrollHeight;
  zoom = Math.min(4, Math.max(wanted, fit() / 2));
  resize();
  canvas.scrollTo(
    x * canvas.scrollWidth - canvas.clientWidth / 2,
    y * canvas.scrollHeight - canvas.clientHeight / 2,
  );
}

function draw(name: string, dot: string): void {
  if (dot === shown?.dot) return;
  // The header has the function's name already.
  const styled = dot.replace(/}\s*$/, 'label=""; ranksep=0.3; bgcolor=transparent }');
  // Graphviz has no fonts here, and guesses each width. Only for a monospaced font is the guess right.
  const svg = viz.renderSVGElement(styled.replaceAll('fontname="Helvetica"', 'fontname="Courier"'));
  // These would show node ids as tooltips.
  for (const tooltip of svg.querySelectorAll("title")) tooltip.remove();
  for (const node of svg.querySelectorAll<SVGGElement>(".node")) {
    const jump = () => post({ kind: "jump", block: node.id });
    node.tabIndex = 0;
    node.role = "button";
    node.addEventListener("click", jump);
    node.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") jump();
    });
  }
  if (name !== shown?.function) zoom = undefined;
  shown = { function: name, dot, svg };
  title.textContent = name;
  resize();
  canvas.replaceChildren(svg);
  svg.querySelectorAll(".node").forEach(squeeze);
}

/** Some scripts are wider even so. */
function squeeze(node: Element): void {
  const room = (node.querySelector<SVGGraphicsElement>("path, polygon")?.getBBox().width ?? 0) - PADDING;
  for (const text of node.querySelectorAll("text")) {
    if (room <= 0 || text.getComputedTextLength() <= room) continue;
    text.setAttribute("textLength", String(room));
    text.setAttribute("lengthAdjust", "spacingAndGlyphs");
  }
}

function fail(message: string): void {
  shown = undefined;
  title.textContent = "No graph";
  canvas.textContent = message;
}

function markCursor(block: string | undefined): void {
  const node = [...canvas.querySelectorAll(".node")].find(({ id }) => id === block);
  if (node?.classList.contains("current")) return;
  canvas.querySelector(".current")?.classList.remove("current");
  node?.classList.add("current");
  node?.scrollIntoView({ block: "center", inline: "center" });
}

window.addEventListener("message", ({ data }: MessageEvent<ToGraph>) => {
  try {
    if (data.kind === "graph") {
      document.body.classList.toggle("without-verdicts", !data.hasVerdicts);
      draw(data.function, data.dot);
    } else if (data.kind === "cursor") markCursor(data.block);
    else fail(data.message);
  } catch (error) {
    fail(`Graphviz failed: ${String(error)}`);
  }
});
window.addEventListener("resize", resize);
element("next").addEventListener("click", () => post({ kind: "nextKept" }));
element("in").addEventListener("click", () => zoomTo(scale() * ZOOM_STEP));
element("out").addEventListener("click", () => zoomTo(scale() / ZOOM_STEP));
element("fit").addEventListener("click", () => zoomTo(fit()));
canvas.addEventListener(
  "wheel",
  (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomTo(scale() * ZOOM_STEP ** (-event.deltaY / 100));
  },
  { passive: false },
);
post({ kind: "ready" });
