// A form for each operation, and for the question that a run asks.

import { request, route } from "/shell/lib/api.js";
import { fill, h, placeholder } from "/shell/lib/dom.js";
import { form, submitButton } from "/shell/lib/forms.js";
import { badge } from "/shell/lib/parts.js";
import { schemaEditor } from "./schema-form.js";

/** @import { Opened, Operation, Run } from "/shell/lib/types.js" */

/**
 * @param {import("/shell/view/view.js").View} view
 * @param {(run: Run) => void} started
 */
export function operationsPanel(view, started) {
  const element = h("div", { class: "stack whole" });
  /** Forms by their declaration, so that an edit elsewhere keeps what was typed. @type {Map<string, HTMLElement>} */
  let forms = new Map();

  /**
   * @param {string} name
   * @param {Operation} operation
   */
  function operationForm(name, { description, input, agent }) {
    const editor = schemaEditor("Input", input, {});
    const path = route`/api/application-instances/${view.instanceId}/operations/${name}`;
    const run = async () => started(await request("POST", path, { body: { input: editor.read() } }));
    const heading = h("h3", {}, name, " ", agent && badge("offered to agents"));
    const about = h("div", {}, heading, description && h("p", { class: "muted" }, description));
    const card = form(run, [about, editor.element], [submitButton(`Run ${name}`)]);
    card.ariaLabel = name;
    card.classList.add("card");
    return card;
  }

  view.on("opened", (/** @type {Opened} */ { application }) => {
    const before = forms;
    forms = new Map(
      Object.entries(application.operations).map(([name, operation]) => {
        const key = JSON.stringify([name, operation]);
        return [key, before.get(key) ?? operationForm(name, operation)];
      }),
    );
    const detail = "Declare them in application.json, with a Python backend.";
    const none = { icon: "square-function", title: "This app has no operations", detail };
    fill(element, ...forms.values(), forms.size === 0 && placeholder(none));
  });
  return element;
}

/**
 * @param {Run} run
 * @param {string} path where its answer goes
 * @param {(answer: unknown) => void} answered
 */
export function answerForm({ question }, path, answered) {
  const editor = schemaEditor("Answer", question?.schema);
  async function submit() {
    const answer = editor.read();
    await request("POST", path, { body: { request_id: question?.request_id, answer } });
    answered(answer);
  }
  const asked = question?.question;
  const words = h("p", {}, typeof asked === "string" ? asked : JSON.stringify(asked));
  return form(submit, [words, editor.element], [submitButton("Send answer")]);
}
