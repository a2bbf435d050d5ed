import { find } from "@opkit/sdk";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./App";

createRoot(find("#root")).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
