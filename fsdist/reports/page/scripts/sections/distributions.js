// A histogram of each measurement.

const HISTOGRAM_BINS = 40;
const FEWEST_BINS = 5;
const FAR_OUT = 0.002;
const FEW_HISTOGRAMS = 12;

/** Round bins over the values and their limits. A far tail gathers in the bin at that end. */
function binning(column, limits) {
  const { sorted } = column;
  const [near, far] = [landmark(sorted, FAR_OUT), landmark(sorted, 1 - FAR_OUT)];
  const least = Math.min(Math.max(sorted[0], near - (far - near) / 2), ...limits);
  const most = Math.max(Math.min(sorted.at(-1), far + (far - near) / 2), ...limits);
  const isWhole = most > 1 && sorted.every(Number.isInteger);
  const wanted = roundStep(Math.max((most - least) / HISTOGRAM_BINS, Math.abs(most) * 1e-9) || 1);
  const step = isWhole
    ? Math.ceil(wanted)
    : Math.max(wanted, 10 ** -(column.keptDecimals ?? Infinity));
  const isCounted = isWhole && step === 1;
  const low = isCounted ? Math.floor(least) - 0.5 : Math.floor(least / step) * step;
  const bins = Math.max(FEWEST_BINS, Math.ceil((most - low) / step - 1e-9));
  const edges = Array.from({ length: bins + 1 }, (_, bin) => {
    return Number(((Math.round((2 * low) / step) / 2 + bin) * step).toPrecision(12));
  });
  const binOf = (value) => {
    const nearest = clamp(Math.round((value - low) / step), 0, bins);
    return clamp(value < edges[nearest] ? nearest - 1 : nearest, 0, bins - 1);
  };
  const hasLowTail = column.values.some((value) => value < edges[0]);
  const hasHighTail = column.values.some((value) => value > edges[bins]);
  const describe = (bin) => {
    if (bin === 0 && hasLowTail) return spanned(undefined, edges[1]);
    if (bin === bins - 1 && hasHighTail) return spanned(edges[bin]);
    return isCounted
      ? String(edges[bin] + 0.5)
      : spanned(edges[bin], edges[bin + 1], bin === bins - 1);
  };
  const spell = most < 1e5 || most > 1000 * step ? String : compact;
  return { bins, binOf, describe, axis: linearAxis(low, edges[bins], { spell }) };
}

/** Return a way to draw the column's histogram. What no threshold changes is worked out once. */
function histogram(report, column) {
  const limits = report.limits.get(column.name) ?? {};
  const { bins, binOf, describe, axis } = binning(column, Object.values(limits));
  const binOfRow = (row) => binOf(column.values[row]);
  const named = (bin) => `${printable(column.label)} ${describe(bin)}`;
  const choose = (bin) => report.list(named(bin), (row) => binOfRow(row) === bin);
  const facts = [`median ${column.spellMedian(median(column.values))}`, report.limitOf(column)];
  return (series, seriesOf) => {
    const counts = countedByBin(report.rows, bins, binOfRow, seriesOf);
    const tallest = Math.max(...counts.map(sum));
    const y = linearAxis(0, tallest, { ticks: Math.min(3, tallest), spell: compact });
    return html(
      "figure",
      { class: "card", "data-name": column.name },
      html(
        "figcaption",
        {},
        html("b", {}, column.heading),
        html("small", {}, facts.filter(Boolean).join(" · ")),
      ),
      plot(
        { x: axis, y, label: column.label },
        bars(counts, series, { tallest, describe: named, choose }),
        Object.values(limits).map((limit) => upright(axis.place(limit), "limit")),
      ),
      html("p", {}, column.description),
    );
  };
}

const LABEL_SERIES = [
  { label: "Live", tone: "teal", word: "live" },
  { label: "Spoof", tone: "violet", word: "spoof" },
  { label: "No label", tone: "grey" },
];

function labelSeries(report) {
  const labels = report.columns.get("label");
  return Uint8Array.from(report.rows, (row) => {
    return LABEL_SERIES.findIndex(({ word }) => !word || word === labels.word(row));
  });
}

function startDistributions(report) {
  if (!find("distributions")) return;
  const histograms = [];
  const { draw } = unfolding(find("distributions"), FEW_HISTOGRAMS, () => {
    const series = report.coloursByLabel ? LABEL_SERIES : report.outcomes;
    const seriesOf = report.coloursByLabel ? labelSeries(report) : report.current;
    fill(find("histogram-legend"), legend(series, seriesOf));
    return report.measurements.map((name, place) => () => {
      return (histograms[place] ??= histogram(report, report.columns.get(name)))(series, seriesOf);
    });
  });
  report.follow(report.coloursByLabel ? [] : ["settled"], draw);
}
