// Finding and ordering rows. Each distinct word is tested once, however many rows hold it.

const COMPARISONS = {
  "<=": (value, bound) => value <= bound,
  ">=": (value, bound) => value >= bound,
  "<": (value, bound) => value < bound,
  ">": (value, bound) => value > bound,
  "=": (value, bound) => value === bound,
};

const folded = (text) => text.normalize("NFC").toLowerCase();

function wordTest(column, isWanted) {
  column.foldedWords ??= column.words.map((word) => folded(printable(word)));
  const wanted = column.foldedWords.map(isWanted);
  return (row) => wanted[column.values[row]];
}

/** Read a term such as `quality<40` or `subject=007`. Any other gives `null`. */
function comparisonTest(report, term) {
  const [, name, sign, bound] = term.match(/^(.+?)(<=|>=|<|>|=)(.+)$/) ?? [];
  const column = [...report.columns.values()].find((each) => {
    return [each.name, each.label].map(folded).includes(name);
  });
  if (!column) return null;
  if (column.words) return sign === "=" ? wordTest(column, (word) => word === bound) : null;
  return (row) => COMPARISONS[sign](column.values[row], Number(bound));
}

function textTest(report, term) {
  const texts = [...report.columns.values()].filter((column) => column.words);
  const tests = texts.map((column) => wordTest(column, (word) => word.includes(term)));
  const outcomes = report.outcomes.map(({ label }) => folded(label).includes(term));
  return (row) => outcomes[report.current[row]] || tests.some((test) => test(row));
}

function matching(report, rows, query) {
  const terms = folded(query)
    .replace(/\s*([<>=]+)\s*/g, "$1")
    .split(/\s+/)
    .filter(Boolean);
  return terms.reduce((left, term) => {
    return left.filter(comparisonTest(report, term) ?? textTest(report, term));
  }, rows);
}

/** What is missing comes last, whichever way the order runs. */
function ordered(rows, values, direction) {
  const keys = Float64Array.from(values, (value) => {
    return Number.isNaN(value) ? Infinity : direction * value;
  });
  return rows.slice().sort((one, other) => keys[one] - keys[other] || one - other);
}
