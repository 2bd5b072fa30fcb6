// The reader's good and bad marks: the store's, and over them those made in this browser.
//
// The browser keeps one item for each scan, under the store's id, so tabs never overwrite each
// other. An item has the `mark` (null for one taken away), its `time`, the store's marks that it
// was made `over`, and whether it `isSaved` in a file.

const MARKS = ["good", "bad"];

class Marks {
  constructor(report) {
    const values = new Float64Array(report.rows.length);
    const description = { name: "mark", label: "Your mark", description: report.marking.meaning };
    this.report = report;
    this.column = new Column(description, values, MARKS);
    this.prefix = `fsdist/${report.marking.store}/`;
    this.items = new Map();
    /** The items that the browser refused to keep. They last as long as the tab. */
    this.unkept = new Map();
    this.recall();
    // Once the store has a mark, it must not come back after `annotate` has cleared it.
    for (const [scan, item] of this.items) {
      const { mark, time } = this.inStore(scan);
      if (mark === item.mark && time > item.time) this.keep(scan, { ...item, over: [mark] });
    }
  }

  of(row) {
    return this.column.word(row) ?? null;
  }

  /** The store's mark, and when `annotate` last stated it. */
  inStore(scan) {
    const { rowOf, derived, marking } = this.report;
    const row = rowOf.get(scan);
    const [rank, time] =
      row === undefined
        ? (marking.elsewhere[crc32(scan)] ?? [NaN, 0])
        : ["_mark", "_annotated"].map((name) => derived.get(name).values[row]);
    return { mark: MARKS[rank] ?? null, time: time || 0 };
  }

  /** An item gives way only if the store has had another mark since it was made. */
  holds(scan, item) {
    const { mark, time } = this.inStore(scan);
    return item.time > time || item.mark === mark || item.over.includes(mark);
  }

  recall() {
    const { rowOf, derived, marking } = this.report;
    const kept = [];
    try {
      for (const key of Object.keys(localStorage).filter((each) => each.startsWith(this.prefix))) {
        kept.push([key.slice(this.prefix.length), JSON.parse(localStorage.getItem(key))]);
      }
    } catch {
      // A browser may deny storage to a file.
    }
    // A scan that was marked before a report on the whole store, and is not in it, was removed.
    const exists = ([scan, { time }]) => rowOf.has(scan) || marking.isPart || time > marking.time;
    this.items = new Map([...kept, ...this.unkept].filter(exists));
    this.column.values.set(derived.get("_mark").values);
    for (const [scan, item] of this.items) if (this.holds(scan, item)) this.show(scan, item.mark);
    this.report.announce("marks");
  }

  show(scan, mark) {
    const row = this.report.rowOf.get(scan);
    if (row !== undefined) this.column.values[row] = mark ? MARKS.indexOf(mark) : NaN;
  }

  keep(scan, item) {
    this.items.set(scan, item);
    try {
      localStorage.setItem(this.prefix + scan, JSON.stringify(item));
      this.unkept.delete(scan);
    } catch {
      this.unkept.set(scan, item);
    }
  }

  /** Give a scan a mark, or with `null` take it away. */
  set(scan, mark) {
    const [stored, earlier] = [this.inStore(scan), this.items.get(scan)];
    // What was saved before may yet reach the store, and is older than this all the same.
    const saved = earlier?.isSaved ? [earlier.mark] : [];
    const over = [...new Set([stored.mark, ...saved, ...(earlier?.over ?? [])])];
    this.keep(scan, { mark, time: Date.now(), over, isSaved: false });
    this.show(scan, mark);
    this.report.announce("marks");
  }

  /** Return the items that differ from the store: those that hold, or those that do not. */
  changes(holding = true) {
    return [...this.items].filter(([scan, item]) => {
      return item.mark !== this.inStore(scan).mark && this.holds(scan, item) === holding;
    });
  }

  /** Return every mark by scan, with `null` where one of the store's is taken away. */
  all() {
    const { rows, names } = this.report;
    const marked = Array.from(
      rows.filter((row) => this.of(row)),
      (row) => [names.word(row), this.of(row)],
    );
    return new Map([...marked, ...this.changes().map(([scan, { mark }]) => [scan, mark])]);
  }

  noteSaved() {
    for (const [scan, item] of this.changes()) this.keep(scan, { ...item, isSaved: true });
    this.report.announce("marks");
  }
}

/** As zlib's. It names the scans outside a report without showing them. */
function crc32(text) {
  let crc = ~0;
  for (const byte of new TextEncoder().encode(text)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}
