import { render } from "preact";
import { liveSource } from "./data/live";
import { type Snapshot, snapshotSource } from "./data/snapshot/source";
import "./styles/theme.css";
import "./styles/base.css";
import { App } from "./shell/App";

const embedded = document.getElementById("snapshot")?.textContent;
const source = embedded ? snapshotSource(JSON.parse(embedded) as Snapshot) : liveSource;

render(<App source={source} />, document.getElementById("app")!);
