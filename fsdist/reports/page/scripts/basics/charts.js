// Axes, bars and lines. Places are shares of the plot, so a chart fits any width without a redraw.

const at = (share) => `${(100 * share).toFixed(3)}%`;

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * (1 - 1e-9));
}

function linearAxis(low, high, { ticks = 5, spell = figure } = {}) {
  const step = roundStep((high - low) / ticks);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return {
    place: (value) => (value - low) / (high - low),
    ticks: Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12))),
    spell,
  };
}

/** A frame with labelled axes. Either may be missing, and `y` runs upwards. */
function plot({ x, y, label, kind = "" }, ...marks) {
  const across = (x?.ticks ?? []).map((tick) => {
    const place = at(x.place(tick));
    return [
      svg("line", { class: "grid", x1: place, x2: place, y2: "100%" }),
      x.spell && svg("text", { class: "below", x: place, y: "100%", dy: 15 }, x.spell(tick)),
    ];
  });
  const up = (y?.ticks ?? []).map((tick) => {
    const place = at(1 - y.place(tick));
    return [
      svg("line", { class: "grid", y1: place, y2: place, x2: "100%" }),
      svg("text", { class: "beside", x: -6, y: place, dy: 4 }, y.spell(tick)),
    ];
  });
  const floor = svg("line", { class: "floor", x2: "100%", y1: "100%", y2: "100%" });
  const picture = svg("svg", { role: "img", "aria-label": label }, across, up, floor, marks);
  return html("div", { class: `plot ${kind}` }, picture);
}

/** A line through points that run from 0 to 1, from the top left. */
function line(points, kind) {
  const steps = points.map(
    ([x, y], index) => `${index ? "L" : "M"}${x.toFixed(4)} ${y.toFixed(4)}`,
  );
  const path = svg("path", { class: `line ${kind}`, d: steps.join("") });
  return svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, path);
}

function upright(share, kind) {
  return svg("line", { class: kind, x1: at(share), x2: at(share), y2: "100%" });
}

/** Count `rows` by bin and by series. `binOf` gives NaN for a row that is not to be counted. */
function countedByBin(rows, bins, binOf, seriesOf) {
  const counts = Array.from({ length: bins }, () => []);
  for (const row of rows) {
    const bySeries = counts[binOf(row)];
    const series = seriesOf[row];
    if (bySeries) bySeries[series] = (bySeries[series] ?? 0) + 1;
  }
  return counts;
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Stacked bars. Each part is at least a sliver high, since rare scans matter most. */
function bars(counts, series, { tallest, describe, choose }) {
  const width = 1 / counts.length;
  return counts.map((bySeries, bin) => {
    if (!sum(bySeries)) return null;
    const place = { x: at((bin + 0.06) * width), width: at(0.88 * width) };
    const heights = bySeries.map((number) => Math.max(number / tallest, 0.035));
    const squeeze = Math.max(1, sum(heights));
    let top = 1;
    const parts = heights.map((height, index) => {
      top -= height / squeeze;
      const size = { y: at(top), height: at(height / squeeze) };
      return svg("rect", { class: `bar ${series[index].tone}`, ...place, ...size });
    });
    const lines = bySeries.map((number, index) => `\n${series[index].label}: ${count(number)}`);
    return svg(
      "g",
      { class: "bin", onclick: () => choose(bin) },
      svg("title", {}, describe(bin) + lines.join("")),
      svg("rect", { class: "reach", ...place, height: "100%" }),
      parts,
    );
  });
}

/** `choose` gives each part its handler for a click. */
function stack(bySeries, series, choose) {
  const parts = bySeries.map((number, index) => {
    const title = `${series[index].label}: ${count(number)}`;
    const style = { "flex-grow": number };
    return html("span", { class: series[index].tone, title, style, onclick: choose(index) });
  });
  return html("div", { class: "stack" }, parts);
}
