const bridge = window.openprogramApp;
const el = (selector) => document.querySelector(selector);
const isLive = (run) => run?.status === "running" || run?.status === "cancelling";

class Page {
  run = null;
  starting = false;
  answered = null;

  drawReleases({ value }) {
    el("#releases").replaceChildren();
    for (const [name, release] of Object.entries(value.releases ?? {})) {
      this.append("h2", name);
      this.append("p", release.notes);
      for (const source of release.sources) this.append("blockquote", source);
    }
  }

  append(tag, text) {
    el("#releases").appendChild(document.createElement(tag)).textContent = text;
  }

  drawRun(run) {
    this.run = run;
    const live = isLive(run);
    el("#publish").disabled = live || this.starting;
    el("#stop").hidden = !live;
    el("#question").hidden = !(live && run.question);
    el("#question legend").textContent = run.question?.question ?? "";
    const stopped = !live && run.status !== "completed";
    el("#outcome").textContent = stopped ? `Not published (${run.status}). ${run.error ?? ""}` : "";
  }

  fail(error) {
    el("#outcome").textContent = `That did not work: ${error.message}`;
  }

  async publish() {
    const name = el("#name").value.trim();
    if (!name) return;
    this.starting = el("#publish").disabled = true;
    try {
      await bridge.run("publish", { name });
    } finally {
      this.starting = false;
      el("#publish").disabled = isLive(this.run);
    }
  }

  async answer(tone) {
    const id = this.run.question?.request_id;
    if (!id || id === this.answered) return;
    this.answered = id;
    await bridge.answer(this.run.id, id, tone);
  }

  async reattach() {
    const [latest] = await bridge.runs();
    if (latest && !this.run) this.drawRun(latest);
  }
}

const page = new Page();
const fail = (error) => page.fail(error);
el("#publish").onclick = () => page.publish().catch(fail);
el("#stop").onclick = () => bridge.cancel(page.run.id).catch(fail);
for (const button of document.querySelectorAll("#question button")) {
  button.onclick = () => page.answer(button.textContent).catch(fail);
}
bridge.on("run", ({ run }) => page.drawRun(run));
bridge.on("state", (stored) => page.drawReleases(stored));
bridge.load().then((stored) => el("#releases").hasChildNodes() || page.drawReleases(stored), fail);
page.reattach().catch(fail);
