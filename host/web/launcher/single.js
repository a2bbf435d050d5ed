// The page at /app/{id}: opens that app, asking for a project if it must, then becomes its view.

import { route } from "../lib/api.js";
import "../lib/theme.js";
import { openInstance } from "./opening.js";

const id = decodeURIComponent(location.pathname.slice("/app/".length));
const opened = await openInstance(document.body, id);
if (opened) location.replace(route`/view/${opened.instance_id}`);
