// @ts-check
// On a phone, what explains a tap or a moved knob is usually a screen or two away. A dock brings that card to the edge
// of the window, and puts it back at the next touch elsewhere.

import { button, h } from "../dom.js";

export const NARROW = matchMedia("(max-width: 860px)");
const ENOUGH_PX = 420; // of a tall card in view, to leave it where it is

/** @type {Set<Dock>} */
const docked = new Set();
/** @type {Element | null} */
let touched = null;

export function releaseDocks() {
  for (const dock of docked) dock.release();
}

for (const type of ["pointerdown", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    if (!(target instanceof Element) || target.closest(".docked")) return;
    touched = target;
    if (!target.closest(".pick, input, .docked")) releaseDocks();
  });
}

// At the top of the page, a card that is docked above would cover the row of tabs.
addEventListener("scroll", () => {
  for (const dock of docked) if (scrollY === 0 && dock.sheet.matches(".above")) dock.release();
});

/** What can be seen of the page, below any lesson. In a frame that grows to fit, page/frame.js measures the rest. */
function inSight() {
  const style = getComputedStyle(document.documentElement);
  const [above, below] = ["above", "below"].map((side) => parseFloat(style.getPropertyValue(`--hidden-${side}`)) || 0);
  return { top: above + (parseFloat(style.getPropertyValue("--lesson-height")) || 0), bottom: innerHeight - below };
}

export class Dock {
  /** @param {HTMLElement} card */
  constructor(card) {
    const close = button("Close", () => this.release(), { class: ["undock"] });
    this.sheet = h(".sheet", card, close);
    /** Holds the card's place, so that nothing moves under the visitor's finger. */
    this.node = h(".dock", this.sheet);
  }

  /** Dock the card if the screen is narrow and the card is out of sight. Gives whether the screen is narrow. */
  reveal() {
    if (!NARROW.matches) return false;
    const [{ top, bottom }, place] = [inSight(), this.node.getBoundingClientRect()];
    if (!place.height || (place.top >= top && place.top + Math.min(place.height, ENOUGH_PX) <= bottom)) {
      this.release();
      return true;
    }
    if (!docked.has(this) && this.node.contains(touched)) {
      this.node.scrollIntoView(); // docking it would leave a blank where the visitor is looking
      return true;
    }
    // A redraw may have replaced what was touched, and then the side stays as it is.
    const finger = touched?.isConnected ? touched : document.activeElement;
    const low = finger?.matches(".pick, input") && finger.getBoundingClientRect().bottom > (top + bottom) / 2;
    this.node.style.height = `${place.height}px`;
    this.sheet.classList.add("docked");
    this.sheet.classList.toggle("above", Boolean(low));
    docked.add(this);
    return true;
  }

  release() {
    this.node.style.height = "";
    this.sheet.classList.remove("docked", "above");
    docked.delete(this);
  }
}
