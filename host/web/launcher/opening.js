// Getting from an app to one of its instances: asking for a project, waiting, and trying again.

import { asHostError, request, route } from "../lib/api.js";
import { button, fill, h, placeholder, RECONNECTING, SIGNED_OUT } from "../lib/dom.js";
import { explain, field, form, submitButton } from "../lib/forms.js";
import { emblem } from "./emblem.js";
import { folderField, folderName } from "./folders.js";

/** @import { Application, Opened } from "../lib/types.js" */

const RETRY_MS = 500;

/**
 * @param {string} id
 * @param {string | undefined} project
 * @returns {Promise<Opened>}
 */
const open = (id, project) => request("POST", route`/api/applications/${id}/open`, { body: { project } });

/**
 * Opens an app, showing in `panel` whatever stands in the way until it no longer does.
 * A project app opens in its last project unless `choose` is set.
 * @param {HTMLElement} panel
 * @param {string} id
 * @param {{ choose?: boolean }} [options]
 * @returns {Promise<Opened | null>} null if the panel was removed first
 */
export async function openInstance(panel, id, { choose = false } = {}) {
  fill(panel, placeholder({ icon: "loader-circle", title: "Preparing…" }));
  let waiting = false;
  while (panel.isConnected) {
    try {
      /** @type {{ application: Application }} */
      const { application } = await request("GET", route`/api/applications/${id}`);
      if (application.scope !== "project") return await open(id, undefined);
      const [last] = application.projects;
      if (choose || !last) return await askForProject(panel, application);
      return await open(id, last).catch((error) => {
        if (error.code !== "project-missing") throw error;
        return askForProject(panel, application, last);
      });
    } catch (error) {
      const { code, status } = asHostError(error);
      const down = code === "disconnected" || code === "stopping";
      if (down && !waiting) fill(panel, placeholder(RECONNECTING));
      waiting = down;
      await new Promise((retry) => {
        if (down) setTimeout(retry, RETRY_MS);
        else fill(panel, placeholder(status === 401 ? SIGNED_OUT : failure(error, retry)));
      });
    }
  }
  return null;
}

/**
 * @param {unknown} error
 * @param {(value: unknown) => void} retry
 * @returns {import("../lib/dom.js").Message}
 */
function failure(error, retry) {
  return {
    icon: "triangle-alert",
    tone: "danger",
    title: "The app failed to open",
    detail: explain(error),
    action: button("Retry", retry, { kind: "primary" }),
  };
}

/**
 * @param {HTMLElement} panel
 * @param {Application} application
 * @param {string} [missing] the last project, which is no longer where it was
 * @returns {Promise<Opened>}
 */
function askForProject(panel, application, missing) {
  return new Promise((resolve) => {
    const folder = folderField("Project folder");
    const moved = h("input", { type: "checkbox" });
    const chooser = form(
      async () => {
        const to = await folder.path();
        if (moved.checked) await rebindProject(missing ?? "", to);
        resolve(await open(application.id, to));
      },
      [folder.element, missing && field("The project moved here", moved, "Its data comes along.")],
      [submitButton("Open project")],
    );

    const recent = application.projects
      .filter((path) => path !== missing)
      .map((path) => {
        const onclick = () => {
          folder.input.value = path;
          chooser.requestSubmit();
        };
        const name = h("strong", {}, folderName(path));
        return h("button", { type: "button", onclick }, name, " ", h("small", {}, path));
      });

    const why = missing
      ? `Its last project is no longer at ${missing}.`
      : "It keeps separate data for each project, and remembers your choice.";
    const title = h("h1", {}, `Choose a project for ${application.title}`);
    fill(
      panel,
      h(
        "div",
        { class: "chooser stack" },
        emblem(application),
        h("div", {}, title, h("p", { class: "muted" }, why)),
        recent.length > 0 &&
          h("div", { class: "recent", role: "group", "aria-label": "Recent projects" }, ...recent),
        chooser,
      ),
    );
    folder.input.focus();
  });
}

/**
 * Tells the host that a project moved, so that every app's data for it follows.
 * @param {string} from
 * @param {string} to
 */
export function rebindProject(from, to) {
  return request("POST", "/api/projects/rebind", { body: { from, to } });
}
