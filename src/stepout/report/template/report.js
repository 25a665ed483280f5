const COLOURS = ["#0072b2", "#d55e00"];
const GREY = "#7a8494";
const byId = (id) => document.getElementById(id);

function add(parent, tag, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

function figure(metric, value) {
  const share = chart.metrics[metric].share;
  return Number((share ? 100 * value : value).toPrecision(4)) + (share ? "%" : "");
}

// The range over the seeds, or with one seed the bootstrap interval, if the metric has one.
function spread(row, metric) {
  const [low, high] = row.ranges[metric];
  return low < high ? [low, high] : [row[metric + "_low"] ?? low, row[metric + "_high"] ?? high];
}

function scale(values, from, to, count) {
  let low = Math.min(...values), high = Math.max(...values);
  const margin = (high - low || high || 1) * 0.08;
  low -= margin;
  high += margin;
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const at = (value) => from + ((value - low) / (high - low)) * (to - from);
  at.ticks = [];
  for (let k = Math.ceil(Math.max(low, 0) / step); k * step <= high; k++) at.ticks.push(k * step);
  return at;
}

function describe(row) {
  const parts = Object.entries(chart.metrics).map(
    ([name, metric]) => `${metric.label} ${figure(name, row[name])}`);
  return `${row.group}: ${parts.join(", ")}`;
}

function plot(host, x, y, height, untrained) {
  const series = Object.values(chart.curves).map((names, k) => [names, COLOURS[k]]);
  if (untrained) series.push([["popular"], GREY], [["random"], GREY]);
  const rows = series.flatMap(([names]) => names.map((name) => chart.rows[name]));
  const marks = { lambda1: [chart.base, "no lists"] };
  if (chart.cap && chart.cap < 1) marks.max_exposure = [chart.cap, "cap"];
  const extent = (m) => [...rows.flatMap((row) => spread(row, m)), ...(marks[m]?.slice(0, 1) ?? [])];

  const width = host.clientWidth, left = 62, right = width - 12, top = 14, bottom = height - 42;
  const across = scale(extent(x), left, right, width / 80), up = scale(extent(y), bottom, top, 6);
  host.replaceChildren();
  const title = `${chart.metrics[y].label} against ${chart.metrics[x].label}`;
  const svg = add(host, "svg", { width, height, role: "group", "aria-label": title });
  const line = (x1, y1, x2, y2, stroke, more) => add(svg, "line", { x1, y1, x2, y2, stroke, ...more });
  const text = (words, x, y, anchor, more) => add(svg, "text", { x, y, "text-anchor": anchor, ...more }, words);

  for (const tick of across.ticks) {
    line(across(tick), top, across(tick), bottom, "#e9edf1");
    text(figure(x, tick), across(tick), bottom + 16, "middle");
  }
  for (const tick of up.ticks) {
    line(left, up(tick), right, up(tick), "#e9edf1");
    text(figure(y, tick), left - 6, up(tick) + 4, "end");
  }
  text(chart.metrics[x].label, (left + right) / 2, height - 6, "middle", { class: "x-title" });
  text(chart.metrics[y].label, -(top + bottom) / 2, 11, "middle", { class: "y-title", transform: "rotate(-90)" });
  const dashed = { "stroke-dasharray": "4 4" };
  if (marks[x]) {
    line(across(marks[x][0]), top, across(marks[x][0]), bottom, GREY, dashed);
    text(marks[x][1], across(marks[x][0]) + 4, bottom - 5, "start");
  }
  if (marks[y]) {
    line(left, up(marks[y][0]), right, up(marks[y][0]), GREY, dashed);
    text(marks[y][1], left + 20, up(marks[y][0]) - 5, "start");
  }

  for (const [names, colour] of series) {
    const members = names.map((name) => chart.rows[name]);
    const points = members.map((row) => `${across(row[x])},${up(row[y])}`).join(" ");
    add(svg, "polyline", { points, fill: "none", stroke: colour, opacity: 0.5 });
    for (const row of members) {
      const cx = across(row[x]), cy = up(row[y]);
      const [x1, x2] = spread(row, x).map(across), [y1, y2] = spread(row, y).map(up);
      line(x1, cy, x2, cy, colour, { opacity: 0.35 });
      line(cx, y1, cx, y2, colour, { opacity: 0.35 });
      if (row.chosen) add(svg, "circle", { cx, cy, r: 10, fill: "none", stroke: "#1c2430" });
      if (colour === GREY) text(row.group, cx, cy - 9, "middle");
      const dot = add(svg, "circle", { cx, cy, r: 5, fill: colour, class: "point", tabindex: 0 });
      add(dot, "title", {}, describe(row));
      dot.onpointerenter = dot.onfocus = () => (byId("readout").textContent = describe(row));
    }
  }
}

function draw() {
  const x = byId("x").value, untrained = byId("scale").checked;
  plot(byId("front"), x, byId("y").value, innerWidth < 600 ? 320 : 420, untrained);
  for (const host of document.querySelectorAll(".along")) {
    plot(host, host.dataset.metric === x ? "lambda1" : x, host.dataset.metric, 240, untrained);
  }
}

Object.keys(chart.curves).forEach((name, k) => {
  const entry = byId("legend").appendChild(document.createElement("span"));
  entry.textContent = `● ${name}`;
  entry.style.color = COLOURS[k];
});
document.querySelector(".controls").onchange = window.onresize = draw;
draw();
