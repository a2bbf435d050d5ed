const host = window.openprogramApp;

/** Every banked round. Fires `change` when there is a newer document. */
export class Scoreboard extends EventTarget {
  #version = -1;
  rounds = [];

  constructor() {
    super();
    host.on("state", () => this.sync());
    this.sync();
  }

  sync() {
    host.load().then(
      (doc) => this.#accept(doc),
      () => setTimeout(() => this.sync(), 1000),
    );
  }

  #accept({ version, value }) {
    if (version <= this.#version) return;
    this.#version = version;
    this.rounds = value.rounds ?? [];
    this.dispatchEvent(new Event("change"));
  }

  async bank(entry, attemptsLeft = 5) {
    const { version, value } = await host.load();
    const others = (value.rounds ?? []).filter(({ id }) => id !== entry.id);
    try {
      this.#accept(await host.save({ rounds: [...others, entry] }, version));
    } catch (error) {
      if (error.code !== "conflict" || attemptsLeft === 0) throw error;
      await this.bank(entry, attemptsLeft - 1);
    }
  }
}
