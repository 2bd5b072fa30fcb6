// Every share and median on the page. What a tally counts is defined in Python, by outcomes.

/** SQL's `median`: missing values are left out, and the two in the middle are averaged. */
function median(values) {
  const sorted = Float64Array.from(values)
    .filter((value) => !Number.isNaN(value))
    .sort();
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** A value about that far along. It only places the edges of bins. */
const landmark = (sorted, share) => sorted[Math.round(share * (sorted.length - 1))];

/** The scans with one of the outcomes `hits`, among those with one of `among`. */
class Tally {
  constructor(report, { label, hits, among, whole }) {
    Object.assign(this, {
      label,
      whole,
      isHit: report.having(hits),
      isAmong: report.having(among),
    });
  }

  /** Count `rows` at the reader's threshold. */
  over(rows) {
    let [hits, among] = [0, 0];
    for (const row of rows) {
      hits += this.isHit(row);
      among += this.isAmong(row);
    }
    return { hits, among, share: hits / among };
  }
}
