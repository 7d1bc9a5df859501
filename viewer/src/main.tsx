import { render } from "preact";

import { watchDirectory } from "./state/directory";
import { followAddress } from "./state/workspace";
import { App } from "./ui/app";
import { onKey } from "./ui/shortcuts";

addEventListener("hashchange", () => void followAddress());
addEventListener("keydown", onKey);
void followAddress();
void watchDirectory();
render(<App />, document.body);
