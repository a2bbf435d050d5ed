const host = window.openprogramApp;

// Optimistic: an edit shows at once, is saved in turn, and is taken back if that fails.
class PantryShelf extends HTMLElement {
  #stored = [];
  #unsaved = [];
  #queue = Promise.resolve();

  connectedCallback() {
    this.#find("#stock").onclick = () => this.#stock();
    host.on("state", () => this.#refresh());
    this.#refresh();
  }

  #find(selector) {
    return this.shadowRoot.querySelector(selector);
  }

  #inTurn(work) {
    this.#queue = this.#queue
      .then(work)
      .catch((error) => this.#find("p").replaceChildren(`The shelf is not up to date: ${error.message}`))
      .then(() => this.#draw());
  }

  #refresh() {
    this.#inTurn(async () => {
      this.#stored = (await host.load()).value.foods ?? [];
    });
  }

  #edit(edit, undo) {
    this.#find("p").replaceChildren();
    this.#unsaved.push(edit);
    this.#draw();
    this.#inTurn(async () => {
      try {
        this.#stored = await this.#save(edit);
      } catch (error) {
        undo?.();
        throw error;
      } finally {
        this.#unsaved.shift();
      }
    });
  }

  async #save(edit) {
    const { value, version } = await host.load();
    const foods = edit(value.foods ?? []);
    try {
      await host.save({ foods }, version);
      return foods;
    } catch (error) {
      if (error.code === "conflict") return this.#save(edit);
      throw error;
    }
  }

  #stock() {
    const field = this.#find("#food");
    const food = { id: crypto.randomUUID(), name: field.value, jars: Number(this.#find("#jars").value) };
    if (!food.name) return;
    field.value = "";
    this.#edit(
      (foods) => [...foods, food],
      () => Object.assign(field, { value: field.value || food.name }),
    );
  }

  #use(food) {
    this.#edit((foods) => foods.map((f) => (f.id === food.id ? { ...f, jars: Math.max(0, f.jars - 1) } : f)));
  }

  #draw() {
    const foods = this.#unsaved.reduce((list, edit) => edit(list), this.#stored);
    const rows = foods.map((food) => {
      const row = document.createElement("li");
      const use = row.appendChild(document.createElement("button"));
      use.textContent = "Use one";
      use.onclick = () => this.#use(food);
      row.append(` ${food.name}: ${food.jars} left`);
      return row;
    });
    this.#find("ul").replaceChildren(...rows);
  }
}

customElements.define("pantry-shelf", PantryShelf);
