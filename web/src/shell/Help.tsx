import type { RefObject } from "preact";

const SHEET: Record<string, [keys: string[], effect: string][]> = {
  Everywhere: [
    [["1 to 9"], "Go to a page"],
    [["/"], "Search or filter"],
    [["B"], "Show or hide the list of pages"],
    [["T"], "Switch the theme"],
    [["?"], "Show this sheet"],
  ],
  "Flame graph": [
    [["Click", "Enter"], "Focus on a frame"],
    [["←", "↑", "↓", "→"], "Move between frames"],
    [["Esc"], "Show all"],
  ],
  "Heat map": [
    [["←", "↑", "↓", "→"], "Move by a step or a rank"],
    [["Page up", "Page down", "Home", "End"], "Move far"],
    [["Click", "Enter"], "Open the timeline there"],
  ],
  "Graph viewer and call graph": [
    [["W", "S", "Wheel"], "Zoom"],
    [["←", "↑", "↓", "→", "Drag"], "Pan"],
    [["F"], "Show all"],
    [["Click", "Enter"], "Go to a node"],
  ],
  "Moving on the timeline": [
    [["W", "S", "Ctrl + wheel"], "Zoom"],
    [["A", "D", "Drag", "Shift + wheel"], "Pan"],
    [["↑", "↓", "Wheel"], "Scroll the tracks"],
    [["F", "Double click"], "Zoom to the selection"],
    [["0"], "Show the whole run"],
    [["C"], "Show or hide the critical path"],
  ],
  "Selecting on the timeline": [
    [["Click"], "An event"],
    [["Enter on a track"], "Its event nearest the middle"],
    [[",", "."], "The event before or after"],
    [["N", "Shift + N"], "The next or previous match"],
    [["L"], "Its launch or its kernel"],
    [["Shift + drag", "Drag on the ruler"], "A range"],
    [["M"], "The range of the event or view"],
    [["Esc"], "Nothing"],
  ],
};

export function Help({ dialog }: { dialog: RefObject<HTMLDialogElement> }) {
  return (
    <dialog ref={dialog} class="help" aria-label="Keys">
      <header>
        <h2>Keys</h2>
        <button onClick={() => dialog.current?.close()}>Close</button>
      </header>
      <div class="sheet">
        {Object.entries(SHEET).map(([heading, entries]) => (
          <section key={heading}>
            <h3>{heading}</h3>
            {entries.map(([keys, effect]) => (
              <p key={effect}>
                <span>{effect}</span>
                {keys.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </p>
            ))}
          </section>
        ))}
      </div>
    </dialog>
  );
}
