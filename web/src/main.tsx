import { render } from "preact";
import { App } from "./shell/App";
import { followTheme } from "./shell/theme";
import "./styles/index.css";

followTheme();
const root = document.getElementById("portal");
if (root) render(<App />, root);
