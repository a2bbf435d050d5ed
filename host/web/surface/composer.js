// The text box of a view. Each view has its own, so a message can only reach the one in front.

import { button, fill, h, icon } from "../lib/dom.js";

const TITLE_LENGTH = 80;
const HINT_LENGTH = 160;
const MOST_SUGGESTIONS = 4;
const DRAFT_LENGTH = 20_000;

/**
 * A claim's options come from the page, so they are kept to one short line of text.
 * @param {unknown} text
 * @param {number} most
 */
function shortLine(text, most) {
  return typeof text === "string"
    ? [
        ...text
          .slice(0, 4 * most)
          .replace(/\s+/g, " ")
          .trim(),
      ]
        .slice(0, most)
        .join("")
    : "";
}

export class Composer {
  claimed = false;
  /** What the app calls the conversation. */
  title = h("strong");
  #suggestions = h("div", { class: "suggestions", role: "group", "aria-label": "Suggestions" });
  #box = h("textarea", { "data-composer": true, "aria-label": "Message", rows: 1 });
  #send = h("button", { type: "submit", class: "primary square", "aria-label": "Send" }, icon("arrow-up"));
  element = h("form", { class: "composer" }, this.#suggestions, h("div", {}, this.#box, this.#send));
  #lastSent = "";
  #changed;

  /**
   * @param {() => void} changed called when the claim is made or released
   * @param {(text: string) => void} deliver
   */
  constructor(changed, deliver) {
    this.#changed = changed;
    this.#show("", "", []);
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      const text = this.#box.value.trim();
      if (!text || !this.claimed) return;
      this.#lastSent = text;
      this.#box.value = "";
      deliver(text);
    });
    this.#box.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.key === "ArrowUp" && !this.#box.value) this.setDraft(this.#lastSent);
      if (event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      this.element.requestSubmit();
    });
  }

  /** @param {{ title: unknown, placeholder: unknown, suggestions: unknown[] }} claim */
  claim({ title, placeholder, suggestions }) {
    const offered = suggestions.slice(0, MOST_SUGGESTIONS).map((text) => shortLine(text, HINT_LENGTH));
    this.claimed = true;
    this.#show(shortLine(title, TITLE_LENGTH), shortLine(placeholder, HINT_LENGTH), offered.filter(Boolean));
    this.#changed();
  }

  /** What was typed stays, for the next claim. */
  release() {
    this.claimed = false;
    this.#show("", "", []);
    this.#changed();
  }

  /** @param {string} text */
  setDraft(text) {
    this.#box.value = text.slice(0, DRAFT_LENGTH);
  }

  /**
   * @param {string} title
   * @param {string} placeholder
   * @param {string[]} suggestions
   */
  #show(title, placeholder, suggestions) {
    fill(this.title, title);
    this.#box.placeholder = this.claimed
      ? placeholder || "Ask for something"
      : "The app is not taking messages";
    this.#box.disabled = !this.claimed;
    this.#send.disabled = !this.claimed;
    /** @param {string} text */
    const suggest = (text) => () => {
      this.setDraft(text);
      this.#box.focus();
    };
    fill(this.#suggestions, ...suggestions.map((text) => button(text, suggest(text))));
  }
}
