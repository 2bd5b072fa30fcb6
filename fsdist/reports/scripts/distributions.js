// A histogram of each measurement.

const HISTOGRAM_BINS = 40;
const FEWEST_BINS = 5;
const FAR_OUT = 0.002;

/** Round bins over the values and their limit. A far tail gathers in the bin at that end. */
function binning(column, limit) {
  const { sorted } = column;
  const [near, far] = [quantile(sorted, FAR_OUT), quantile(sorted, 1 - FAR_OUT)];
  const least = Math.min(Math.max(sorted[0], near - (far - near) / 2), limit ?? Infinity);
  const most = Math.max(Math.min(sorted.at(-1), far + (far - near) / 2), limit ?? -Infinity);
  const isWhole = most > 1 && sorted.every(Number.isInteger);
  const wanted = roundStep((most - least || Math.abs(most) || 1) / HISTOGRAM_BINS);
  const step = isWhole ? Math.ceil(wanted) : wanted;
  const isCounted = isWhole && step === 1;
  const low = isCounted ? Math.floor(least) - 0.5 : Math.floor(least / step) * step;
  const bins = Math.max(FEWEST_BINS, Math.ceil((most - low) / step));
  const edge = (bin) => Number((low + bin * step).toPrecision(8));
  const binOf = (value) => clamp(Math.floor((value - low) / step + 1e-9), 0, bins - 1);
  const describe = (bin) => {
    if (bin === 0 && sorted[0] < low) return `under ${edge(1)}`;
    if (bin === bins - 1 && sorted.at(-1) > edge(bins)) return `from ${edge(bin)}`;
    return isCounted ? String(edge(bin + 0.5)) : `${edge(bin)} to ${edge(bin + 1)}`;
  };
  const spell = most < 1e5 || most > 1000 * step ? String : compact;
  return { bins, binOf, describe, axis: linearAxis(low, edge(bins), { spell }) };
}

function histogram(report, column, { bins, binOf, describe, axis }, series, seriesOf) {
  const binOfRow = (row) => binOf(column.values[row]);
  const tallies = tallied(report.rows, bins, binOfRow, seriesOf);
  const tallest = Math.max(...tallies.map(sum));
  const named = (bin) => `${column.label} ${describe(bin)}`;
  const choose = (bin) => report.list(named(bin), (row) => binOfRow(row) === bin);
  const y = linearAxis(0, tallest, { ticks: Math.min(3, tallest), spell: compact });
  const limit = report.limits.get(column.name);
  const facts = [`median ${column.spell(quantile(column.sorted, 0.5))}`];
  if (limit !== undefined) facts.push(`limit ${figure(limit)}`);
  return html(
    "figure",
    { class: "card" },
    html("figcaption", {}, html("b", {}, column.heading), html("small", {}, facts.join(" · "))),
    plot(
      { x: axis, y, label: column.label },
      bars(tallies, series, { tallest, describe: named, choose }),
      limit !== undefined && upright(axis.place(limit), "limit"),
    ),
    html("p", {}, column.description),
  );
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
  if (!find("histograms")) return;
  const columns = report.measurements.map((name) => report.columns.get(name));
  const binnings = columns.map((column) => binning(column, report.limits.get(column.name)));
  const draw = () => {
    const series = report.coloursByLabel ? LABEL_SERIES : report.outcomes;
    const seriesOf = report.coloursByLabel ? labelSeries(report) : report.current;
    fill(find("histogram-legend"), legend(series, seriesOf));
    fill(
      find("histograms"),
      columns.map((column, index) => histogram(report, column, binnings[index], series, seriesOf)),
    );
  };
  report.follow(report.coloursByLabel ? [] : ["settled"], draw);
}
