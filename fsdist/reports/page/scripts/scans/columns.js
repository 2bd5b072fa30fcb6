// The table, as `columns.py` packed it. Text is held as ranks among a column's sorted words.

class Column {
  constructor(description, values, words) {
    Object.assign(this, { units: "", description: "" }, description, { values, words });
  }

  static async unpack({ numbers, words, ...description }) {
    const planes = new Uint8Array(await (await inflated(numbers)).arrayBuffer());
    const bytes = new Uint8Array(planes.length);
    const length = planes.length / 8;
    for (let plane = 0; plane < 8; plane++) {
      for (let row = 0; row < length; row++) bytes[8 * row + plane] = planes[plane * length + row];
    }
    const scale = Number(`1e${description.keptDecimals ?? 0}`);
    const values = new Float64Array(bytes.buffer).map((number) => number / scale);
    return new Column(description, values, words && (await (await inflated(words)).json()));
  }

  get heading() {
    return printable(this.label + (this.units ? ` (${this.units})` : ""));
  }

  get isEmpty() {
    return this.values.every(Number.isNaN);
  }

  /** The finite values in rising order. */
  get sorted() {
    return (this.finiteValues ??= this.values.filter(Number.isFinite).sort());
  }

  word(row) {
    return this.words[this.values[row]];
  }

  spell(value, decimals = this.decimals) {
    if (Number.isNaN(value)) return "";
    if (this.words) return printable(this.words[value]);
    if (decimals === undefined) return String(Number(value.toPrecision(15)));
    return value.toFixed(decimals).replace(/^-([0.]+)$/, "$1");
  }

  /** The median of whole numbers may lie half-way between two. */
  spellMedian(value) {
    return this.spell(value, this.decimals === 0 && value % 1 ? 1 : this.decimals);
  }

  text(row) {
    return this.spell(this.values[row]);
  }
}

async function inflated(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}
