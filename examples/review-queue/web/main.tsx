import { find } from "@opkit/sdk";
import { createRoot } from "react-dom/client";
import { App } from "./App";

createRoot(find("#root")).render(<App />);
