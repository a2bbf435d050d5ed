// The changes to an app that need a word from the person first.

import { folderField } from "../launcher/folders.js";
import { rebindProject } from "../launcher/opening.js";
import { request, route } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, field } from "../lib/forms.js";

/** @import { Application, Version } from "../lib/types.js" */

/**
 * @param {Application} application
 * @param {{ title?: string, hidden?: boolean, enabled?: boolean }} body
 */
export const change = ({ id }, body) => request("PATCH", route`/api/applications/${id}`, { body });

/** @param {Application} application */
export function askToRename(application) {
  const { title, manifest_title: original } = application;
  const name = h("input", { value: title, maxlength: 160, placeholder: original });
  const submit = () => change(application, { title: name.value.trim() });
  ask(
    { title: `Rename ${title}`, confirm: "Rename", submit },
    field("Name", name, `Leave it empty to go back to “${original}”.`),
  );
  name.select();
}

/** @param {Application} application */
export function askToDisable(application) {
  const submit = () => change(application, { enabled: false });
  ask(
    { title: `Disable ${application.title}?`, confirm: "Disable", submit },
    h("p", {}, "Its runs stop and its open views close. Its data stays."),
  );
}

/**
 * @param {Application} application
 * @param {Version} version
 */
export function askToSwitch({ id, title, data_schema: schema }, version) {
  const needsRestore = version.data_schema < schema;
  const restore = h("input", { type: "checkbox", required: true });
  const submit = () =>
    request("POST", route`/api/applications/${id}/rollback`, {
      body: { digest: version.digest, restore_data: restore.checked },
    });
  ask(
    { title: `Switch ${title} to ${version.version}?`, confirm: "Switch version", submit },
    h("p", {}, "Runs at work finish on the version they began with. Open views must be reopened."),
    needsRestore &&
      field(
        "Restore the data from before the update",
        restore,
        "That version cannot read today’s data, which is kept aside.",
      ),
  );
}

/** @param {Application} application */
export function askToUninstall({ id, title }) {
  const submit = () => request("DELETE", route`/api/applications/${id}`);
  ask(
    { title: `Uninstall ${title}?`, confirm: "Uninstall", danger: true, submit },
    h("p", {}, "Its runs stop and its tabs close. Its data is kept until you delete that too."),
  );
}

/** @param {Application} application */
export function askToPurge({ id, title }) {
  const sure = h("input", { type: "checkbox", required: true });
  const submit = () => request("DELETE", route`/api/applications/${id}?purge=true`);
  ask(
    { title: `Delete the data of ${title}?`, confirm: "Delete for good", danger: true, submit },
    h("p", {}, "Everything it stored goes, in every project, with its files and its run history."),
    field("I understand that this cannot be undone", sure),
  );
}

/** @param {string} project */
export function askWhereItMoved(project) {
  const folder = folderField("New folder", `Every app’s data for ${project} follows it there.`);
  const submit = async () => rebindProject(project, await folder.path());
  ask({ title: "Where is the project now?", confirm: "Move data", submit }, folder.element);
}
