// The scans, and what the reader has done with them. Each part of the page listens for changes.

class Report extends EventTarget {
  constructor(data, columns) {
    super();
    Object.assign(this, data);
    this.columns = new Map(columns.map((column) => [column.name, column]));
    this.limits = new Map(Object.entries(data.limits));
    this.names = this.columns.get("scan");
    this.rows = Uint32Array.from(this.names.values.keys());
    this.rowOf = new Map(Array.from(this.rows, (row) => [this.names.word(row), row]));
    this.score = this.columns.get(data.score);
    this.lanes = this.take("_lane");
    this.classes = this.take("_class");

    const stored = this.take("_outcome");
    const places = stored.words.map((name) => this.outcomeNamed(name));
    /** Each scan's place in `outcomes`: as the store has it, and at the reader's threshold. */
    this.stored = Uint8Array.from(stored.values, (rank) => places[rank]);
    this.current = this.stored.slice();
    this.threshold = data.passMark;
    this.filter = null;
  }

  take(name) {
    const column = this.columns.get(name);
    this.columns.delete(name);
    return column;
  }

  outcomeNamed(name) {
    return this.outcomes.findIndex((outcome) => outcome.name === name);
  }

  outcomeOf(row) {
    return this.outcomes[this.current[row]];
  }

  picturesOf(row) {
    return this.pictures[row];
  }

  /** Whether a threshold has any say on the scan. */
  isScored(row) {
    return (
      this.outcomes[this.stored[row]].passing !== null && !Number.isNaN(this.score.values[row])
    );
  }

  passes(row, threshold = this.threshold) {
    const score = this.score.values[row];
    return score > threshold || (this.passMarkPasses && score === threshold);
  }

  get isMoved() {
    return this.threshold !== this.passMark;
  }

  moveThreshold(threshold) {
    this.threshold = threshold;
    const passing = this.outcomes.map((outcome) => this.outcomeNamed(outcome.passing));
    const failing = this.outcomes.map((outcome) => this.outcomeNamed(outcome.failing));
    this.current = this.stored.map((outcome, row) => {
      if (!this.isMoved || !this.isScored(row)) return outcome;
      return (this.passes(row) ? passing : failing)[outcome];
    });
    this.announce("threshold");
  }

  /** Narrow the table to the rows that pass `test`, and take the reader there. */
  list(label, test) {
    this.filter = { label, test };
    this.announce("filter");
    find("scans").scrollIntoView();
  }

  announce(change) {
    this.dispatchEvent(new Event(change));
  }

  /** Call `draw` now, and once a frame while any of `changes` happen. */
  follow(changes, draw) {
    let frame;
    for (const change of changes) {
      this.addEventListener(change, () => {
        cancelAnimationFrame(frame);
        frame = requestAnimationFrame(draw);
      });
    }
    draw();
  }
}

function legend(series, places) {
  const present = new Set(places);
  return series.filter((_, place) => present.has(place)).map(swatch);
}
