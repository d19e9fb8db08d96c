/** Lines on a terminal that are redrawn in place, below those that stay. */
export interface LiveLines {
  show(text: string): void;
  keep(text: string): void;
  clear(): void;
}

/** Null where `stream` is no terminal that can redraw. */
export async function liveLines(stream: NodeJS.WriteStream): Promise<LiveLines | null> {
  if (!stream.isTTY || process.env.TERM === 'dumb') return null;
  const update = (await import('log-update')).createLogUpdate(stream, { showCursor: true });
  let lines = 0;
  return {
    show(text) {
      // log-update patches the wrong rows of a frame whose height has changed.
      if (lines !== (lines = text.split('\n').length)) update.clear();
      update(text);
    },
    keep(text) {
      update.clear();
      stream.write(`${text}\n`);
    },
    clear: () => update.clear(),
  };
}
