// TensorBoard runs this in the tab's frame, which it turns into the viewer.
export function render() {
  const viewer = new URL("index.html", import.meta.url);
  viewer.search = sharedLink();
  location.replace(viewer);
}

/** The query of TensorBoard's own URL, if that is one of XProf's links. TensorBoard also keeps state after `#TAB&`. */
function sharedLink() {
  const query = new URLSearchParams(`${parent.location.search}&${parent.location.hash.slice(1)}`);
  return ["run", "tag", "tool", "session_path", "run_path"].some((key) => query.get(key)) ? query.toString() : "";
}
