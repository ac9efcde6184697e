// The lines of a trace's PTX files, or of the files that they were compiled from.

class Listing {
  constructor() {
    this.files = new Map();
    this.rows = [];
  }

  find(file, line) {
    return this.files.get(file)?.get(line);
  }

  /** The first text for a line stays. */
  add(file, line, text) {
    const lines = entryOf(this.files, file, () => new Map());
    return entryOf(lines, line, () => ({ file, line, text, issued: 0, ways: 0 }));
  }

  addAll(file, { line, lines }) {
    lines.forEach((text, index) => this.add(file, line + index, text));
  }

  /** Puts the lines that `shows` picks into `rows`, with a heading for each file if there are several. */
  arrange(shows) {
    for (const [file, lines] of this.files) {
      if (this.files.size > 1) this.rows.push({ file, text: file, isHeading: true });
      for (const row of [...lines.values()].sort((a, b) => a.line - b.line)) {
        row.followsGap = !lines.has(row.line - 1);
        if (shows(row)) this.rows.push(row);
      }
    }
    this.rows.forEach((row, index) => Object.assign(row, { index }));
  }
}
