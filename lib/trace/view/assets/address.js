// Keeps the view in the address, so that it can be linked to, and so that Back returns to the one before.

/** Repeats of one action that follow each other within so many milliseconds are one entry of the history. */
const BURST_TIME = 800;

class Address {
  /** `describe` gives the view as an object, and `restore` takes that as URLSearchParams. */
  constructor(describe, restore) {
    Object.assign(this, { describe, last: {} });
    addEventListener("popstate", () => {
      this.last = {};
      restore(this.view);
    });
  }

  get view() {
    return new URLSearchParams(location.hash.slice(1));
  }

  /** With no `action`, it amends the current entry. */
  record(action) {
    const now = performance.now();
    const amends = !action || (action === this.last.action && action !== "jump" && now - this.last.time < BURST_TIME);
    if (action) this.last = { action, time: now };
    const hash = `#${new URLSearchParams(Object.entries(this.describe()).filter(([, value]) => value !== undefined))}`;
    if (hash === location.hash) return;
    try {
      history[amends ? "replaceState" : "pushState"](null, "", hash);
    } catch (error) { // A sandboxed frame has no address of its own, and some browsers limit the rate of changes.
      if (error.name !== "SecurityError") throw error;
    }
  }
}
