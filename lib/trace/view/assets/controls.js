// Starts the page, and ties it to the mouse and the keys.

const ZOOM_FACTOR = 1.5;
const SCROLL_PAUSE = 200;

const page = new Page(JSON.parse(byId("data").textContent));
const scroller = byId("scroller");

function turnStory(by) {
  const { stories, story } = page;
  if (stories.length > 0) page.open(stories.at(story ? (stories.indexOf(story) + by) % stories.length : Math.min(by, 0)));
}

const KEYS = new Map([
  ["ArrowLeft", () => page.move(-1, 0, 0)],
  ["ArrowRight", () => page.move(1, 0, 0)],
  ["ArrowUp", ({ shiftKey }) => page.move(0, shiftKey ? 0 : -1, shiftKey ? -1 : 0)],
  ["ArrowDown", ({ shiftKey }) => page.move(0, shiftKey ? 0 : 1, shiftKey ? 1 : 0)],
  ["Escape", () => page.pin(undefined)],
  ["+", () => page.zoom(ZOOM_FACTOR)],
  ["=", () => page.zoom(ZOOM_FACTOR)],
  ["-", () => page.zoom(1 / ZOOM_FACTOR)],
  ["0", () => page.zoom(0)],
  ["n", () => turnStory(1)],
  ["p", () => turnStory(-1)],
  ["/", () => byId("search").select()],
  ...Array.from("123456789", (digit) => [digit, () => page.story?.places[digit - 1] && page.goToPlace(page.story.places[digit - 1])]),
]);

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target === byId("search")) {
    if (key === "Escape") scroller.focus();
    return;
  }
  const isForMenu = target.localName === "select" && (key === "ArrowUp" || key === "ArrowDown");
  if (event.ctrlKey || event.metaKey || event.altKey || isForMenu || !KEYS.has(key)) return;
  event.preventDefault();
  KEYS.get(key)(event);
});

function pointOf({ clientX, clientY }) {
  const view = scroller.getBoundingClientRect();
  return [clientX - view.left, clientY - view.top];
}

scroller.addEventListener("mousemove", (event) => page.hover(page.viewport.cellAt(...pointOf(event)), event));
scroller.addEventListener("mouseleave", () => page.hover(undefined));
scroller.addEventListener("click", (event) => page.pin(page.viewport.cellAt(...pointOf(event))));
scroller.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  page.zoom(ZOOM_FACTOR ** clamp(-event.deltaY / 40, -1, 1), pointOf(event)[0]);
}, { passive: false });
let scrollTimer;
scroller.addEventListener("scroll", () => {
  page.hover(undefined);
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(() => page.address.record(), SCROLL_PAUSE);
});
new ResizeObserver(() => page.resize()).observe(byId("timeline"));

byId("zoom-in").addEventListener("click", KEYS.get("+"));
byId("zoom-out").addEventListener("click", KEYS.get("-"));
byId("zoom-fit").addEventListener("click", KEYS.get("0"));
byId("order").addEventListener("change", ({ target }) => {
  page.useOrder(target.value);
  scroller.focus();
});

function useTheme(dark) {
  page.theme.use(dark);
  page.paint();
}
byId("theme").addEventListener("click", () => useTheme(!page.theme.isDark));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", ({ matches }) => useTheme(matches));

byId("divider").addEventListener("pointerdown", ({ target, pointerId }) => target.setPointerCapture(pointerId));
byId("divider").addEventListener("pointermove", ({ target, pointerId, clientY }) => {
  if (target.hasPointerCapture(pointerId)) byId("code").style.height = `${Math.max(0, innerHeight - clientY)}px`;
});
