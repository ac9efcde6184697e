// The source beside the PTX, and the search through both.

class CodePanel {
  constructor(trace, onChoose) {
    this.trace = trace;
    this.source = new CodePane(byId("source"), SOURCE_TOKENS, (row) => onChoose(this.trace, row));
    this.ptx = new CodePane(byId("ptx"), PTX_TOKENS, (row) => onChoose(this.trace, row));
    this.match = -1;
    byId("search").addEventListener("input", () => this.search(0));
    byId("search").addEventListener("keydown", ({ key, shiftKey }) => key === "Enter" && this.search(shiftKey ? -1 : 1));
  }

  /** Shows a line of the PTX with its line of source, and the badges of a story. */
  show({ trace = this.trace, row, source = row?.source }, story) {
    this.trace = trace;
    const places = story?.places.filter((place) => place.trace === trace && place.badge) ?? [];
    const look = (chosen, rowOf) => (
      { chosen, tone: story?.tone ?? "", badges: new Map(places.map((place) => [rowOf(place), place.badge])), isRelated: () => false });
    const title = (listing, chosen) => [trace.title, chosen?.file ?? [...listing.files.keys()][0]].filter(Boolean).join(": ");
    const sourceRow = trace.sourceRowAt(source);
    this.source.show(trace.source, title(trace.source, sourceRow), look(sourceRow, (place) => trace.sourceRowAt(place.source)));
    this.ptx.show(trace.ptx, `PTX · ${title(trace.ptx, row)}`, {
      ...look(row, (place) => place.row),
      isRelated: (other) => source && other.source === source,
      showsOrigins: trace.source.rows.length === 0,
    });
  }

  /** Goes so many matches on; 0 goes to the first. */
  search(by) {
    const query = byId("search").value.toLowerCase();
    const panes = [this.source, this.ptx];
    const matches = panes.flatMap((pane) => (
      pane.rows.filter(({ text }) => query && text.toLowerCase().includes(query)).map((row) => ({ pane, row }))));
    this.match = by === 0 || matches.length === 0 ? 0 : (this.match + by + matches.length) % matches.length;
    byId("matches").textContent = !query ? "" : matches.length === 0 ? "no match" : `${this.match + 1} of ${matches.length}`;
    const { pane: found, row } = matches[this.match] ?? {};
    found?.reveal(row);
    for (const pane of panes) {
      pane.query = query;
      if (found) pane.look.chosen = pane === found ? row : undefined;
      pane.draw();
    }
  }
}
