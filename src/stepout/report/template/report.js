const GREY = "#7a8494";
const PAPER_WIDTH = 700;
// A pointer picks the nearest dot within this many pixels, which is about a fingertip.
const PICKING_RADIUS = 24;
const metrics = Object.fromEntries(chart.metrics.map((metric) => [metric.name, metric]));
const byId = (id) => document.getElementById(id);
const controls = document.querySelector(".controls");

function add(parent, tag, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

function addHtml(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function figure(metric, value) {
  const share = metrics[metric].share;
  return Number((share ? 100 * value : value).toPrecision(4)) + (share ? "%" : "");
}

// Return the range over the seeds, or with one seed the bootstrap interval, if the metric has one.
function errorBar(row, metric) {
  const [low, high] = row.ranges[metric];
  return low < high ? [low, high] : [row[metric + "_low"] ?? low, row[metric + "_high"] ?? high];
}

// Return a function from values to pixels, with about `count` round values as its `ticks`.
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

// Return the rows that no other equals or beats on both metrics and beats on one, from the left.
function front(rows, x, y) {
  const beats = (other, row) => {
    const leads = [x, y].map((name) => metrics[name].direction * (other[name] - row[name]));
    return leads.every((lead) => lead >= 0) && leads.some((lead) => lead > 0);
  };
  return rows.filter((row) => !rows.some((other) => beats(other, row))).sort((a, b) => a[x] - b[x]);
}

function hideFigures() {
  byId("readout").hidden = true;
  document.querySelector(".described")?.classList.remove("described");
}

// Show a dot's figures beside it, and wholly within the window.
function showFigures({ row, node }) {
  hideFigures();
  node.classList.add("described");
  const readout = byId("readout");
  readout.replaceChildren();
  addHtml(readout, "b", row.group + (row.chosen ? " (chosen)" : ""));
  for (const { name, label } of chart.metrics.filter(({ name }) => row[name] !== null)) {
    const line = addHtml(readout, "div");
    addHtml(line, "span", label);
    addHtml(line, "span", figure(name, row[name]));
  }
  readout.hidden = false;
  const dot = node.getBoundingClientRect(), gap = 12;
  const width = readout.offsetWidth, height = readout.offsetHeight;
  const within = (start, size, room) => Math.max(4, Math.min(start, room - size - 4));
  const top = dot.bottom + gap + height < innerHeight ? dot.bottom + gap : dot.top - gap - height;
  const left = within(dot.right + gap, width, document.documentElement.clientWidth);
  readout.style.left = `${scrollX + left}px`;
  readout.style.top = `${scrollY + within(top, height, innerHeight)}px`;
}

// The whole chart listens, so no bar, line or label can come between the pointer and a dot.
function followPointer(svg, dots) {
  svg.onpointermove = svg.onclick = (event) => {
    const distance = ({ node }) => {
      const box = node.getBoundingClientRect();
      return Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY);
    };
    const nearest = dots.reduce((best, dot) => (distance(dot) < distance(best) ? dot : best));
    if (distance(nearest) <= PICKING_RADIUS) showFigures(nearest);
    else hideFigures();
  };
  // A finger leaves as soon as it lifts, and its figures must stay.
  svg.onpointerleave = (event) => event.pointerType === "touch" || hideFigures();
  for (const dot of dots) {
    dot.node.onfocus = () => showFigures(dot);
    dot.node.onblur = hideFigures;
  }
}

// Put each label at the nearest place that covers no dot and no other label, if there is one.
function labelDots(svg, dots, area) {
  const taken = [...svg.querySelectorAll(".point, .ring, .level")].map((node) => node.getBBox());
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  const inside = (box) => box.x >= area.left && box.x + box.width <= area.right && box.y >= 0 && box.y + box.height <= area.bottom;
  const directions = [[0, -1], [0, 1], [1, 0], [-1, 0], [0.7, -0.7], [-0.7, 0.7], [0.7, 0.7], [-0.7, -0.7]];
  const importance = ({ row }) => 2 * row.chosen + row.plain;
  for (const { row, cx, cy, style } of [...dots].sort((a, b) => importance(b) - importance(a))) {
    const words = row.label + (row.chosen ? ", chosen" : "");
    const text = add(svg, "text", { class: `label ${style}`, "font-weight": row.chosen ? 700 : 400 }, words);
    const { width, height, y: ascent } = text.getBBox();
    const places = [7, 12, 22, 34, 48].flatMap((gap) => directions.map(([dx, dy]) => ({
      x: cx + dx * gap + (Math.sign(dx) - 1) * width / 2, y: cy + dy * gap + (Math.sign(dy) - 1) * height / 2,
      width, height, gap, dx, dy,
    })));
    const place = places.find((box) => inside(box) && !taken.some((other) => overlap(box, other)));
    if (!place) {
      text.remove();
      continue;
    }
    taken.push({ ...place, x: place.x - 3, width: width + 6 });
    text.setAttribute("x", place.x);
    text.setAttribute("y", place.y - ascent);
    if (place.gap > 12) {
      const end = { x2: cx + place.dx * place.gap, y2: cy + place.dy * place.gap };
      add(svg, "line", { x1: cx, y1: cy, ...end, stroke: GREY, "stroke-width": 0.6 });
    }
  }
}

function drawAxes(svg, x, y, across, up, { left, right, top, bottom }) {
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
  text(metrics[x].label, (left + right) / 2, bottom + 36, "middle", { class: "x-title" });
  text(metrics[y].label, -(top + bottom) / 2, 11, "middle", { class: "y-title", transform: "rotate(-90)" });
  const dashed = { "stroke-dasharray": "4 4" };
  if (chart.levels[x]) {
    const [value, name] = chart.levels[x], at = across(value);
    line(at, top, at, bottom, GREY, dashed);
    text(name, Math.min(at, right - 28), top - 3, "middle", { class: "level" });
  }
  if (chart.levels[y]) {
    const [value, name] = chart.levels[y];
    line(left, up(value), right, up(value), GREY, dashed);
    text(name, right, up(value) - 7, "end", { class: "level" });
  }
}

// The main chart marks the front and labels every dot. The small ones label only the chosen.
function plot(host, x, y, width, height, isMain) {
  const series = chart.curves.map(({ points }, k) => [points, `curve${k}`]);
  if (byId("baselines").checked) series.push(...chart.baselines.map((name) => [[name], "baseline"]));
  const rows = [...new Set(series.flatMap(([names]) => names))].map((name) => chart.rows[name]);
  const extent = (m) => [...rows.flatMap((row) => errorBar(row, m)), ...(chart.levels[m]?.slice(0, 1) ?? [])];
  const area = { left: 58, right: width - 12, top: 14, bottom: height - 42 };
  const across = scale(extent(x), area.left, area.right, width / 80), up = scale(extent(y), area.bottom, area.top, 6);
  const path = (members) => members.map((row) => `${across(row[x])},${up(row[y])}`).join(" ");

  host.replaceChildren();
  const title = `${metrics[y].label} against ${metrics[x].label}`;
  const svg = add(host, "svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": title });
  drawAxes(svg, x, y, across, up, area);
  if (isMain) {
    const best = front(rows.filter((row) => row.objective), x, y);
    // A line through one point alone would not be drawn.
    add(svg, "polyline", { points: path([best[0], ...best]), class: "front" });
  }
  const dots = [];
  for (const [names, style] of series) {
    const members = names.map((name) => chart.rows[name]);
    const faint = { class: style, stroke: "currentColor", fill: "none" };
    add(svg, "polyline", { points: path(members), ...faint, opacity: 0.5 });
    for (const row of members.filter((member) => !dots.some((dot) => dot.row === member))) {
      const cx = across(row[x]), cy = up(row[y]);
      const [x1, x2] = errorBar(row, x).map(across), [y1, y2] = errorBar(row, y).map(up);
      add(svg, "path", { d: `M${x1},${cy}H${x2}M${cx},${y1}V${y2}`, ...faint, class: `error ${style}`, opacity: 0.3 });
      dots.push({ row, cx, cy, style });
    }
  }
  for (const dot of dots) {
    const { row, cx, cy, style } = dot, r = isMain ? 5 : 4;
    if (row.chosen) add(svg, "circle", { cx, cy, r: 2 * r, class: "ring", fill: "none", stroke: "#1c2430" });
    const shared = { class: `point ${style}`, tabindex: isMain ? 0 : -1, "aria-label": row.group };
    dot.node = row.plain
      ? add(svg, "rect", { x: cx - r, y: cy - r, width: 2 * r, height: 2 * r, ...shared })
      : add(svg, "circle", { cx, cy, r, ...shared });
  }
  labelDots(svg, dots.filter(({ row }) => isMain || row.chosen || !row.objective), area);
  followPointer(svg, dots);
}

function draw(onPaper = false) {
  hideFigures();
  const x = byId("x").value, y = byId("y").value;
  const width = onPaper ? PAPER_WIDTH : byId("front").clientWidth;
  plot(byId("front"), x, y, width, width > PAPER_WIDTH ? 440 : 380, true);
  byId("axes").textContent = [x, y].map((m) => `${metrics[m].label} is ${metrics[m].meaning}.`).join(" ");
  for (const host of document.querySelectorAll(".along")) {
    const metric = host.dataset.metric;
    plot(host, metric === x ? "lambda1" : x, metric, onPaper ? 280 : host.clientWidth, 240, false);
  }
}

// The address alone holds the menus' state. A browser would restore them only after the drawing.
function drawFromAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const axis of ["x", "y"]) {
    byId(axis).value = Object.hasOwn(metrics, wanted.get(axis)) ? wanted.get(axis) : chart[axis];
  }
  byId("baselines").checked = wanted.get("baselines") === "true";
  draw();
}

controls.onchange = () => {
  draw();
  const state = { x: byId("x").value, y: byId("y").value, baselines: byId("baselines").checked };
  history.replaceState(null, "", `#${new URLSearchParams(state)}`);
};
onpageshow = onhashchange = drawFromAddress;
onbeforeprint = () => draw(true);
onafterprint = () => draw();
// A phone's window changes its height while one scrolls, and that needs no new drawing.
let drawnWidth = innerWidth;
onresize = () => {
  if (innerWidth !== drawnWidth) draw();
  drawnWidth = innerWidth;
};
document.addEventListener("pointerdown", hideFigures);
drawFromAddress();
