// Reading the search box: words, and conditions in SQL's form or in the table's own headings.

const SIGNS = { "≤": "<=", "=<": "<=", "≥": ">=", "=>": ">=", "==": "=", ":": "=", is: "=" };
const OPPOSITES = { "!=": "=", "<>": "=", "≠": "=", "is not": "=", "!~": "~" };
const SYMBOL = /^(<=|>=|=<|=>|==|!=|<>|!~|[<>=≤≥≠~])/;
const OPERATOR_WORD = /^(is\s+not|is|(not\s+)?(in(?=\s*\()|between|i?like|contains))(?=[\s('"]|$)/i;
const SQL_WORDS = /^(is\s+(not\s+)?null|(not\s+)?(in\s*\(|between\s|i?like\s*'))/i;
const IN_QUOTES = /^('(?:[^']|'')*'|"(?:[^"]|"")*"|[‘“„][^’”“]*[’”“])/;
const NOTHING = /^(null|missing|empty|blank|not given|''|"")(?=[\s)]|$)/i;
const OR = /^(or(?=[\s(]|$)|\|\|)/i;
const AND = /^(and(?=[\s(]|$)|&&|&(?=\s)|[,;])/i;
const WORD_END = /^($|[\s),;])/;
const WORD = /^[^\s(),;<>=≤≥≠]+/;

/** Each way to call a column, the longest first. A name comes before a label that reads alike. */
function callingNames(columns) {
  const ways = [
    ({ name }) => name,
    ({ name }) => `"${name}"`,
    ({ label }) => label,
    ({ heading }) => heading,
    ({ heading }) => heading.replace("µ", "u"),
    ({ name }) => name.replaceAll("_", " "),
  ];
  const names = ways.flatMap((way) => columns.map((column) => [way(column), column]));
  return names.sort(([one], [other]) => other.length - one.length);
}

/** Each method reads on in `rest`, and returns the truth of what it read for every row. */
class Search {
  constructor(report, query) {
    this.report = report;
    // The page's own marks stand for the store's, and a column of the store hides its outcomes.
    this.columns = [report.marks.column, ...report.columns.values(), report.outcome];
    this.names = callingNames(this.columns);
    this.rest = query.trim();
    this.notes = [];
  }

  skip(length) {
    const taken = this.rest.slice(0, length);
    this.rest = this.rest.slice(length).trimStart();
    return taken;
  }

  take(pattern) {
    const found = pattern.exec(this.rest);
    return found && this.skip(found[0].length);
  }

  expect(pattern, what) {
    const where = this.rest ? `before ${quoted(this.rest)}` : "at the end";
    if (!this.take(pattern)) throw new Misunderstood(`${what} is missing ${where}.`);
  }

  beginsWith(text) {
    return folded(this.rest.slice(0, text.length)) === folded(text);
  }

  beginsWithWhole(text) {
    return WORD_END.test(this.rest.slice(text.length)) && this.beginsWith(text);
  }

  whole() {
    this.take(/^where\s/i);
    const truths = this.alternatives();
    if (this.rest) throw new Misunderstood(`Nothing opens the bracket in ${quoted(this.rest)}.`);
    return truths;
  }

  alternatives() {
    let truths = this.terms();
    while (this.take(OR)) truths = either(truths, this.terms());
    return truths;
  }

  terms() {
    let truths = this.term();
    while (this.rest && !OR.test(this.rest) && !this.rest.startsWith(")")) {
      this.take(AND);
      truths = both(truths, this.term());
    }
    return truths;
  }

  term() {
    for (const [name, column] of this.names.filter(([name]) => this.beginsWith(name))) {
      const after = this.rest.slice(name.length);
      const isWorded = /^\s/.test(after) && OPERATOR_WORD.test(after.trimStart());
      if (isWorded || SYMBOL.test(after.trimStart()) || /^:./.test(after)) {
        this.skip(name.length);
        return this.condition(column);
      }
      if (column.isBoolean && WORD_END.test(after)) {
        this.skip(name.length);
        return compared(column, "=", "yes", this.notes);
      }
    }
    if (this.take(/^(not(?=\s+\S|\()|!(?![=~]))/i)) return negated(this.term());
    if (!this.take(/^\(/)) return this.words();
    const truths = this.alternatives();
    this.expect(/^\)/, "A closing bracket");
    return truths;
  }

  condition(column) {
    const typed = this.take(SYMBOL) ?? this.take(OPERATOR_WORD) ?? this.skip(1);
    const spelt = typed.toLowerCase().replace(/\s+/, " ");
    const opposite = OPPOSITES[spelt] ?? spelt.match(/^not (.*)/)?.[1];
    const truths = this.comparison(column, opposite ?? SIGNS[spelt] ?? spelt);
    return opposite ? negated(truths) : truths;
  }

  comparison(column, sign) {
    const toValue = (each) => compared(column, each, this.value(column), this.notes);
    if (sign === "between") {
      const fromLow = toValue(">=");
      this.expect(AND, "“and”");
      return both(fromLow, toValue("<="));
    }
    if (sign === "in") {
      this.skip(1);
      let truths = toValue("=");
      while (this.take(/^,/)) truths = either(truths, toValue("="));
      this.expect(/^\)/, "A closing bracket");
      return truths;
    }
    if (sign.endsWith("like")) return resembling(column, this.value(column));
    if (sign === "~" || sign === "contains") return containing(column, this.value(column));
    if (this.knownWord(column) === undefined) {
      if (sign === "=" && this.take(NOTHING)) return missing(column);
      if (sign === "=" && /^[^\s'"]*\*/.test(this.rest))
        return resembling(column, this.value(column));
      const other = this.columns.find(({ name }) => this.beginsWithWhole(name));
      if (other && this.skip(other.name.length)) return comparedColumns(column, sign, other);
    }
    return toValue(sign);
  }

  /** A value needs no quotes, even with spaces in it, if some scan has it. */
  knownWord(column) {
    const rest = folded(this.rest);
    const words = [...(column.words ?? []), ...(column.synonyms ?? [])];
    const mayBegin = (word) =>
      word && word.length <= this.rest.length && rest.startsWith(folded(word));
    const fitting = words.filter((word) => mayBegin(word) && this.beginsWithWhole(word));
    return fitting.sort((one, other) => other.length - one.length)[0];
  }

  inQuotes() {
    const text = this.take(IN_QUOTES);
    if (text) return text.slice(1, -1).replaceAll(text[0].repeat(2), text[0]);
    if (/^['"]/.test(this.rest)) throw new Misunderstood("A closing quote is missing.");
    return null;
  }

  value(column) {
    const known = this.knownWord(column);
    if (known !== undefined) return this.skip(known.length);
    // A decimal comma cannot be told from that of a list.
    const hasComma = !column.words && /^[+\-−]?\d+,\d+(?![^(]*\))/.test(this.rest);
    const text = this.inQuotes() ?? this.take(hasComma ? /^\S+/ : WORD);
    if (text === null) throw new Misunderstood(`A value is missing after ${column.heading}.`);
    const units = ["%", column.units, column.units.replace("µ", "u")].filter(Boolean);
    const unit = !column.words && units.find((each) => this.beginsWithWhole(each));
    return unit ? text + this.skip(unit.length) : text;
  }

  words() {
    const { outcome, noun } = this.report;
    const phrase = this.knownWord(outcome);
    if (phrase?.includes(" ")) return compared(outcome, "=", this.skip(phrase.length), []);
    const text = this.inQuotes() ?? this.take(WORD);
    if (text === null) this.expect(WORD, "A column or a word");
    const named = this.columns.find(({ name }) => folded(name) === folded(text));
    if (SYMBOL.test(this.rest) || SQL_WORDS.test(this.rest))
      throw this.noColumn(text.replace(/!$/, ""));
    const truths = this.anywhere(text);
    if (truths.includes(TRUE)) return truths;
    if (named)
      throw new Misunderstood(
        `${quoted(text)} is a column. Follow it with =, !=, < or >, and a value.`,
      );
    this.notes.push(`No ${noun} has ${quoted(text)} in its name, outcome or metadata.`);
    return truths;
  }

  noColumn(text) {
    const start = folded(text).slice(0, 3);
    const alike = this.columns.filter(({ name, label }) =>
      folded(`${name} ${label}`).includes(start),
    );
    const names = alike.slice(0, FEW_SUGGESTIONS).map(({ name }) => printable(name));
    const advice = names.length
      ? `Did you mean ${names.join(" or ")}?`
      : "The menu Columns lists them.";
    return new Misunderstood(`There is no column ${quoted(text)}. ${advice}`);
  }

  anywhere(text) {
    const texts = this.columns.filter((column) => column.words && !column.isBoolean);
    const truths = texts.map((column) => containing(column, text)).reduce(either);
    return truths.map((truth) => (truth === TRUE ? TRUE : FALSE));
  }
}

/** Return a `test` of rows and `notes` on it, or the `problem` with the query. */
function searched(report, query) {
  if (!query.trim()) return { test: () => true, notes: [] };
  const search = new Search(report, query);
  const testOf = (truths) => (row) => truths[row] === TRUE;
  try {
    return { test: testOf(search.whole()), notes: search.notes };
  } catch (error) {
    if (!(error instanceof Misunderstood)) throw error;
    const asText = containing(report.names, query.trim()); // a name may hold any sign
    if (asText.includes(TRUE)) return { test: testOf(asText), notes: [] };
    return { test: () => false, notes: [], problem: error.message };
  }
}
