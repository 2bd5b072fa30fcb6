// The detection error trade-off: one kind of error against the other, at every threshold.

const CURVE_TONES = ["violet", "orange", "blue", "lime", "brown", "red", "sky", "amber"];
const DET_TICKS = [0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8];
const MOST_ERROR = 0.8;

/** The normal deviate of a share, by Tukey's lambda approximation. */
const deviate = (share) => 4.91 * (share ** 0.14 - (1 - share) ** 0.14);

/** No error at all lies on the edge, below the least share that `trials` could show. */
function deviateAxis(trials) {
  const least = Math.min(0.5 / trials, 0.005);
  const [low, high] = [least, MOST_ERROR].map(deviate);
  return {
    place: (share) => clamp((deviate(share) - low) / (high - low), 0, 1),
    ticks: [0, ...DET_TICKS.filter((tick) => tick > 2.5 * least)],
    spell: (share) => `${figure(100 * share)}%`,
  };
}

/** Walk up through both lists of scores, and give each threshold's two errors. */
function tradeOffs(live, spoof) {
  const errors = [[1, 0]];
  let [refused, caught] = [0, 0];
  while (refused < live.length || caught < spoof.length) {
    const threshold = Math.min(live[refused] ?? Infinity, spoof[caught] ?? Infinity);
    while (live[refused] === threshold) refused++;
    while (spoof[caught] === threshold) caught++;
    errors.push([1 - caught / spoof.length, refused / live.length]);
  }
  return errors;
}

function startDet(report) {
  if (!find("det")) return;
  const scores = report.columns.get("liveness").values;
  const sortedScores = (test) => {
    const rows = report.rows.filter((row) => test(report.classes.word(row) ?? ""));
    return Float64Array.from(rows, (row) => scores[row]).sort();
  };
  const live = sortedScores((name) => name === "Live");
  const spoof = sortedScores((name) => name.startsWith("Spoof"));
  const materials = report.classes.words.filter((name) => name.startsWith("Spoof"));
  const curves = (materials.length > 1 ? materials : []).map((label, index) => ({
    label: printable(label),
    tone: CURVE_TONES[index % CURVE_TONES.length],
    scores: sortedScores((name) => name === label),
  }));
  curves.push({ label: "All spoofs", tone: "black", scores: spoof });

  const [x, y] = [deviateAxis(spoof.length), deviateAxis(live.length)];
  const place = ([missed, refused]) => [x.place(missed), 1 - y.place(refused)];
  const lines = curves.map((curve) => {
    const errors = tradeOffs(live, curve.scores).filter((pair) => Math.max(...pair) <= MOST_ERROR);
    return line(errors.map(place), curve.tone);
  });
  const equal = line(
    [0, 0.005, 0.01, 0.05, 0.2, 0.8].map((error) => place([error, error])),
    "guide",
  );
  const point = svg("circle", { class: "point", r: 6 });
  const label = "Live fingers refused against spoofs missed";
  fill(find("det"), plot({ x, y, label, kind: "square" }, equal, lines, point));
  fill(find("det-legend"), curves.map(swatch));

  report.follow(["threshold"], () => {
    const threshold = report.score.name === "liveness" ? report.threshold : report.passMark;
    const passing = (sorted) => sorted.filter((score) => score > threshold).length / sorted.length;
    const errors = [passing(spoof), 1 - passing(live)];
    const [cx, cy] = place(errors).map(at);
    const title = `At ${threshold}: ${percent(errors[0])} missed, ${percent(errors[1])} refused`;
    filled(point, { cx, cy }, [svg("title", {}, title)]);
  });
}
