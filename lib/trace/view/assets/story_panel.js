// The list of stories. The open one has a card for each of its places.

class StoryPanel {
  constructor(parent, stories, { onStory, onPlace }) {
    Object.assign(this, { parent, onPlace, cards: new Map() });
    parent.hidden = stories.length === 0;
    this.items = new Map(stories.map((story) => {
      const heading = button("heading", () => onStory(story), element("span", "label", story.label), story.message);
      return [story, element("article", story.tone, heading)];
    }));
    parent.append(...this.items.values());
  }

  open(opened) {
    this.cards.clear();
    for (const [story, item] of this.items) {
      item.children[1]?.remove();
      item.firstChild.setAttribute("aria-expanded", story === opened);
      if (story === opened) item.append(this.detailOf(story));
    }
    this.items.get(opened)?.scrollIntoView({ block: "nearest" });
  }

  markPinned(cell) {
    for (const [{ spots }, card] of this.cards)
      card.classList.toggle("pinned", spots.some(({ strip, column }) => strip === cell?.strip && column === cell.column));
  }

  detailOf({ places, notes, rule }) {
    return element("div", "detail",
      places.length > 0 && element("div", "places", ...places.map((place) => this.cardOf(place))),
      ...notes.map((note) => element("p", "", note[0]?.toUpperCase(), note.slice(1), ".")),
      rule && element("p", "faint", element("code", "", `ptxi explain ${rule}`), " describes the rule."));
  }

  cardOf(place) {
    const { badge, title, text, trace, row, line, source, spots, isEverywhere } = place;
    const code = (trace.sourceRowAt(source) ?? row)?.text.trim().replace(/\s+/g, " ");
    const where = source ?? (line && `line ${line}`);
    const card = button("place", () => this.onPlace(place),
      element("span", badge ? "badge" : "", badge),
      element("span", "words",
        element("span", "", element("b", "", title), title && text && " ", text),
        where && element("code", "", element("span", "faint", where), code && `  ${code}`),
        spots.length === 0 && line && !isEverywhere && element("span", "faint", "Its step is not on this page.")));
    this.cards.set(place, card);
    return card;
  }
}
