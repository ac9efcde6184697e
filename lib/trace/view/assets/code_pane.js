// One listing, with how often each line was issued. Only the rows in view exist as elements.

const ROW_HEIGHT = 18;

/** The groups are the classes of page.css. */
const PTX_TOKENS = /(?<comment>\/\/.*)|(?<keyword>(?<=^\s*(?:@\S+\s+)?)[.a-z][\w.:]*\b(?!:))|(?<number>\b\d\w*)/g;
const SOURCE_TOKENS = new RegExp([
  /(?<comment>\/\/ .*|#(?:\s.*|$))/,
  /(?<keyword>\b(?:__\w+__|if|elif|else|for|in|while|do|break|continue|return|def|const|auto|void|int|unsigned|float|double|bool|template|struct|static|extern|volatile|asm)\b)/,
  /(?<number>\b\d[\w.]*|"[^"]*")/,
].map(({ source }) => source).join("|"), "g");

/** The text in pieces, coloured as `tokens` say, with each occurrence of `query` marked. */
function highlighted(text, tokens, query) {
  const classes = new Array(text.length).fill("");
  for (const { 0: token, index, groups } of text.matchAll(tokens))
    classes.fill(Object.keys(groups).find((name) => groups[name]), index, index + token.length);
  for (let at = 0; query && (at = text.toLowerCase().indexOf(query, at)) >= 0; at += query.length)
    classes.fill("match", at, at + query.length);
  const pieces = [];
  for (let start = 0, end = 1; start < text.length; end++)
    if (classes[end] !== classes[start]) {
      pieces.push(element("span", classes[start], text.slice(start, end)));
      start = end;
    }
  return pieces;
}

class CodePane {
  constructor(section, tokens, onChoose) {
    Object.assign(this, { section, tokens, onChoose, scroller: section.querySelector(".rows"), rows: [], query: "" });
    this.look = { badges: new Map(), isRelated: () => false };
    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  /** `look` has the `chosen` row, the `badges` of rows and their `tone`, and tells which rows are related. */
  show(listing, title, look) {
    this.rows = listing.rows;
    this.section.hidden = this.rows.length === 0;
    this.section.firstElementChild.textContent = title;
    this.scroller.firstElementChild.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    if (look.chosen !== this.look.chosen) this.reveal(look.chosen);
    this.look = look;
    this.draw();
  }

  reveal(row) {
    const { scroller } = this;
    const y = row?.index * ROW_HEIGHT;
    if (y < scroller.scrollTop + ROW_HEIGHT || y + 2 * ROW_HEIGHT > scroller.scrollTop + scroller.clientHeight)
      scroller.scrollTop = Math.round((y - scroller.clientHeight / 2) / ROW_HEIGHT) * ROW_HEIGHT;
  }

  draw() {
    const first = Math.floor(this.scroller.scrollTop / ROW_HEIGHT);
    const rows = this.rows.slice(first, first + Math.ceil(this.scroller.clientHeight / ROW_HEIGHT) + 1);
    this.scroller.firstElementChild.replaceChildren(...rows.map((row) => this.elementOf(row)));
  }

  elementOf(row) {
    const { chosen, badges, tone, isRelated, showsOrigins } = this.look;
    const line = row.isHeading ? element("div", "row file", row.text) : element("div", "row",
      element("span", `flag ${tone}`, badges.has(row) && element("span", "badge", badges.get(row))),
      element("span", "line", String(row.line)),
      element("span", "count", row.issued > 0 && `${row.issued}×`),
      element("span", "text", ...highlighted(row.text, this.tokens, this.query)),
      row.ways > 1 && element("span", "conflict", `${row.ways}-way bank conflict`),
      showsOrigins && row.source !== this.rows[row.index - 1]?.source && element("span", "origin", row.source));
    line.style.top = `${row.index * ROW_HEIGHT}px`;
    for (const [name, on] of Object.entries({ reached: row.reached, chosen: row === chosen, related: isRelated(row), gap: row.followsGap }))
      line.classList.toggle(name, Boolean(on));
    // A click that ends the selecting of some text is not meant for the row.
    if (row.reached) line.onclick = () => getSelection().isCollapsed && this.onChoose(row);
    return line;
  }
}
