import { render } from "preact";
import "./app.css";

render(<h1>steplens</h1>, document.body);
