// The scans, and what the reader has done with them. Each part of the page listens for changes.

class Report extends EventTarget {
  constructor(data, columns) {
    super();
    Object.assign(this, data);
    const named = (isHidden) => {
      const some = columns.filter(({ name }) => name.startsWith("_") === isHidden);
      return new Map(some.map((column) => [column.name, column]));
    };
    [this.columns, this.derived] = [named(false), named(true)];
    this.limits = new Map(Object.entries(data.limits));
    this.names = this.columns.get("scan");
    this.rows = Uint32Array.from(this.names.values.keys());
    this.rowOf = new Map(Array.from(this.rows, (row) => [this.names.word(row), row]));
    this.score = this.columns.get(data.score);

    /** Each scan's place in `outcomes`: as the store has it, and at the reader's threshold. */
    this.stored = this.derived.get("_outcome").values;
    this.current = this.stored.slice();
    const [labels, synonyms] = ["label", "name"].map((key) =>
      data.outcomes.map((each) => each[key]),
    );
    this.outcome = new Column(
      { name: "outcome", label: "Outcome", synonyms },
      this.current,
      labels,
    );
    this.tallies = data.tallies.map((tally) => new Tally(this, tally));
    this.passing = new Tally(this, data.passing);
    this.threshold = data.passMark;
    this.filter = null;

    for (const panels of Object.values(data.pictures).flatMap(({ rows }) => rows ?? [])) {
      panels.forEach(
        (panel, place) => panel.image === true && (panel.image = panels[place - 1].image),
      );
    }
  }

  outcomeOf(row) {
    return this.outcomes[this.current[row]];
  }

  /** Return a test of whether a row has one of these outcomes, wherever the threshold is then. */
  having(names) {
    const isWanted = this.outcomes.map(({ name }) => names.includes(name));
    return (row) => isWanted[this.current[row]];
  }

  /** Spell what the verdict asks of a column. */
  limitOf({ name }) {
    const hasOtherWay = this.alternatives.some((names) => names.length > 1 && names.includes(name));
    return limitWords(this.limits.get(name) ?? {}) + (hasOtherWay ? " suffices" : "");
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

  get isMoved() {
    return this.threshold !== this.passMark;
  }

  moveThreshold(threshold) {
    this.threshold = threshold;
    const [passing, failing] = ["passing", "failing"].map((side) => {
      return this.outcomes.map((each) =>
        this.outcomes.findIndex(({ name }) => name === each[side]),
      );
    });
    this.current.set(this.stored);
    for (const row of this.isMoved ? this.rows : []) {
      const score = this.score.values[row];
      const passes = score > threshold || (this.passMarkPasses && score === threshold);
      if (this.isScored(row)) this.current[row] = (passes ? passing : failing)[this.stored[row]];
    }
    this.announce("threshold");
  }

  /** Narrow the table to the rows that pass `test`, and take the reader there. Back returns. */
  list(label, test) {
    this.filter = { label, test };
    this.announce("filter");
    history.pushState(null, "");
    find("scans").scrollIntoView();
  }

  /** Return a handler for a click that lists rows, and not those of what lies around it. */
  lister(label, test) {
    return (event) => {
      event.stopPropagation();
      this.list(label, test);
    };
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
        frame = requestAnimationFrame(() => draw());
      });
    }
    draw();
  }
}

function legend(series, places) {
  const present = new Set(places);
  return series.filter((_, place) => present.has(place)).map(swatch);
}
