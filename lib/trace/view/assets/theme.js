// The colours of theme.css, for the canvas.

class Theme {
  constructor() {
    this.use(matchMedia("(prefers-color-scheme: dark)").matches);
  }

  use(dark) {
    this.isDark = dark;
    this.colours = new Map();
    document.documentElement.className = dark ? "dark" : "";
    byId("theme").textContent = dark ? "Light" : "Dark";
  }

  colour(name) {
    return entryOf(this.colours, name, () => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim());
  }

  /** As a word of ImageData. */
  pixel(name) {
    const channels = [1, 3, 5].map((at) => parseInt(this.colour(name).slice(at, at + 2), 16));
    return new Uint32Array(Uint8Array.of(...channels, 255).buffer)[0];
  }
}
