/** What is needed to draw a node. Nodes are in depth-first order. */
export interface Node {
  name: string;
  depth: number;
  total_us: number;
}

/** A node with its place in the tree and on the time axis. Its descendants follow it, up to `end`. */
export interface Frame extends Node {
  index: number;
  parent: number | undefined;
  end: number;
  left: number;
}

export function placeFrames(nodes: Node[]): Frame[] {
  const open: { frame: Frame; filled: number }[] = [];
  return nodes.map((node, index) => {
    for (const closed of open.splice(node.depth)) closed.frame.end = index;
    const parent = open.at(-1);
    const frame = { ...node, index, parent: parent?.frame.index, end: nodes.length, left: parent?.filled ?? 0 };
    if (parent) parent.filled += node.total_us;
    open.push({ frame, filled: frame.left });
    return frame;
  });
}

/** The focused frame's ancestors, itself, and its descendants that have at least `least` of its time. */
export function framesAround(frames: Frame[], focus: Frame, least: number): Frame[] {
  const ancestors = frames.slice(0, focus.index).filter((frame) => frame.end > focus.index);
  const inside = frames.slice(focus.index, focus.end).filter((frame) => frame.total_us >= least * focus.total_us);
  return [...ancestors, ...inside];
}

/** The time in matching frames. A match inside a match counts once. */
export function matchedTime(frames: Frame[], matches: (frame: Frame) => boolean): number {
  let [time, countedUpTo] = [0, 0];
  for (const frame of frames) {
    if (frame.index < countedUpTo || !matches(frame)) continue;
    time += frame.total_us;
    countedUpTo = frame.end;
  }
  return time;
}
