// The comparison as an SVG of bar charts, one a figure, each on a linear scale from zero.
// It paints its own background, since a page's theme need not be the one that the browser prefers.

import { CURSOR_MACHINE, FIGURES, type FigureName, formatFigure } from "../durable-figures.ts";
import { bestFirst, type Comparison } from "./report.ts";

const COLUMNS = 2;
const MARGIN = 28;
const HEADING_HEIGHT = 104;
const PANEL = { width: 388, gap: 32, headingHeight: 30, footHeight: 34 };
const ROW = { height: 22, barHeight: 14, nameWidth: 124, longestBar: 208 };
const NOTE_HEIGHT = 18;

const TITLE = "Cursor Machine beside its peers";
const NOTES = [
  "Cursor Machine and OpenWorkflow run in the application's process.",
  "DBOS uses PostgreSQL. Restate and Temporal are servers.",
  "Temporal is its development server, not a production deployment.",
  "Every system syncs its commits to the same disk.",
];

const STYLE = `
  text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
  .card { fill: #ffffff; stroke: #d1d9e0 }
  .heading { font-size: 20px; font-weight: 600 }
  .title { font-size: 14px; font-weight: 600 }
  .note { font-size: 12px; fill: #59636e }
  .peer rect { fill: #afb8c1 }
  .ours rect, .ours text { fill: #0b62d6; font-weight: 600 }
  @media (prefers-color-scheme: dark) {
    text { fill: #e6edf3 }
    .card { fill: #0d1117; stroke: #3d444d }
    .note { fill: #9198a1 }
    .peer rect { fill: #59636e }
    .ours rect, .ours text { fill: #58a6ff }
  }`;

function text(x: number, y: number, content: string, className?: string): string {
  const escaped = content.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<text x="${x}" y="${y}"${className ? ` class="${className}"` : ""}>${escaped}</text>`;
}

function drawPanel(figure: FigureName, values: Map<string, number>): string[] {
  const { title, unit, better } = FIGURES[figure];
  const largest = Math.max(...values.values());
  const rows = bestFirst(figure, values).map(([name, value], index) => {
    const top = PANEL.headingHeight + index * ROW.height;
    const baseline = top + ROW.barHeight - 2;
    const length = Math.max(1, Math.round((ROW.longestBar * value) / largest));
    return [
      `<g class="${name === CURSOR_MACHINE.name ? "ours" : "peer"}">`,
      text(0, baseline, name),
      `<rect x="${ROW.nameWidth}" y="${top}" width="${length}" height="${ROW.barHeight}" rx="2"/>`,
      text(ROW.nameWidth + length + 6, baseline, formatFigure(value)),
      "</g>",
    ].join("");
  });
  return [text(0, 0, title, "title"), text(0, 18, `${unit}, ${better} is better`, "note"), ...rows];
}

export function drawChart(comparison: Comparison, subtitle: string): string {
  const notes = NOTES.map((note, index) => text(0, index * NOTE_HEIGHT, note, "note"));
  const panels = [...[...comparison].map(([figure, values]) => drawPanel(figure, values)), notes];
  const systems = Math.max(...[...comparison.values()].map(({ size }) => size));
  const panelHeight = PANEL.headingHeight + systems * ROW.height + PANEL.footHeight;
  const width = 2 * MARGIN + COLUMNS * (PANEL.width + PANEL.gap) - PANEL.gap;
  const height = HEADING_HEIGHT + Math.ceil(panels.length / COLUMNS) * panelHeight - PANEL.footHeight / 2;

  const placed = panels.flatMap((panel, index) => {
    const x = MARGIN + (index % COLUMNS) * (PANEL.width + PANEL.gap);
    const y = HEADING_HEIGHT + Math.floor(index / COLUMNS) * panelHeight;
    return [`<g transform="translate(${x} ${y})">`, ...panel, "</g>"];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>${TITLE}</title>`,
    `<style>${STYLE}\n</style>`,
    `<rect class="card" x="0.5" y="0.5" width="${width - 1}" height="${height - 1}" rx="8"/>`,
    text(MARGIN, 42, TITLE, "heading"),
    text(MARGIN, 64, subtitle, "note"),
    ...placed,
    "</svg>\n",
  ].join("\n");
}
