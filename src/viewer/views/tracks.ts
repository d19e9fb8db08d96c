import type { Reel } from '../../domain/chronicle/reel.js';
import { sum } from '../../domain/collections.js';
import { durationText } from '../../domain/views/amounts.js';
import { count } from '../../domain/wording.js';
import { USES, type Span, type Stint, type Timeline } from '../model/timeline.js';
import type { Sheet, Spot } from '../parts/canvas.js';

const GAP_PIXELS = 10;
const MAX_SLOTS_PIXELS = 240;
const TICK_PIXELS = 110;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600];

/** A stretch of time in a row. `lane` and `size` are shares of the row's height. */
interface Block extends Span {
  lane: number;
  size: number;
  colour: string;
  spot: () => Spot;
}

interface Row {
  label: string;
  /** With the gap below it. */
  height: number;
  blocks: Block[];
  /** Its blocks are separate things, and not one shape. */
  isParted?: boolean;
}

const lasting = (what: string, { fromMs, toMs }: Span): string =>
  `${what} · ${durationText((toMs - fromMs) / 1000)}`;

/** The drawing of a timeline. */
export class Tracks {
  readonly rows: Row[];
  readonly height: number;

  constructor(
    private readonly reel: Reel,
    private readonly timeline: Timeline,
    private readonly open: (node: number) => void,
  ) {
    const axis = { label: '', height: 20, blocks: [] };
    this.rows = [axis, this.#planRow(), this.#slotsRow(), this.#queueRow(), this.#checksRow()];
    this.height = sum(this.rows, ({ height }) => height);
  }

  readonly draw = (sheet: Sheet): void => {
    const { pen, width, colour } = sheet;
    const scale = width / this.reel.clockMs;
    this.#drawAxis(sheet, scale);
    const colours = new Map<string, string>();
    let top = 0;
    for (const { height, blocks, isParted } of this.rows) {
      for (const { fromMs, toMs, lane, size, colour: name } of blocks) {
        const [x, tall] = [Math.round(fromMs * scale), size * (height - GAP_PIXELS)];
        const long = Math.round(toMs * scale) - x;
        const inset = (pixels: number): number =>
          Math.max(1, pixels - Number(isParted && pixels > 3 ? 1 : 0));
        if (!colours.has(name)) colours.set(name, colour(name));
        pen.fillStyle = colours.get(name) ?? '';
        pen.fillRect(x, top + lane * (height - GAP_PIXELS), inset(long), inset(tall));
      }
      top += height;
    }
    Object.assign(pen, { strokeStyle: colour('text') }).setLineDash([4, 3]);
    for (const { clockMs } of this.timeline.rests)
      pen.strokeRect(Math.round(clockMs * scale) + 0.5, 16, 0, top);
  };

  readonly spotAt = (x: number, y: number, width: number): Spot | undefined => {
    const [atMs, slackMs] = [(x / width) * this.reel.clockMs, this.reel.clockMs / width];
    for (const { height, blocks } of this.rows) {
      const share = y / (height - GAP_PIXELS);
      const isThere = ({ fromMs, toMs, lane, size }: Block): boolean =>
        atMs >= fromMs && atMs <= toMs + slackMs && share >= lane && share <= lane + size;
      if (y < height) return blocks.findLast(isThere)?.spot();
      y -= height;
    }
    return undefined;
  };

  #drawAxis({ pen, height, colour }: Sheet, scale: number): void {
    const step = TICK_SECONDS.find((seconds) => seconds * 1000 * scale >= TICK_PIXELS) ?? 86_400;
    for (let tick = 0; tick * step * 1000 < this.reel.clockMs; tick++) {
      const x = Math.round(tick * step * 1000 * scale);
      pen.fillStyle = colour('line');
      pen.fillRect(x, 0, 1, height);
      pen.fillStyle = colour('faint');
      pen.fillText(durationText(tick * step), x + 4, 11);
    }
  }

  #planRow(): Row {
    const blocks = this.timeline.uses.map((span) => ({
      ...span,
      lane: 0,
      size: 1,
      colour: `use-${span.use}`,
      spot: () => ({ text: lasting(USES[span.use], span) }),
    }));
    return { label: 'Plan', height: 16 + GAP_PIXELS, blocks };
  }

  #slotsRow(): Row {
    const { slots } = this.timeline;
    const blocks = slots.flatMap((slot, lane) =>
      slot.map((stint) => ({
        fromMs: stint.fromMs,
        toMs: stint.toMs,
        lane: lane / slots.length,
        size: 1 / slots.length,
        colour: colourOf(stint),
        spot: () => ({
          text: lasting(this.reel.nodes[stint.node]?.title ?? '', stint),
          open: () => this.open(stint.node),
        }),
      })),
    );
    // Where many share a pixel, the one that is drawn last is seen.
    blocks.sort((a, b) => Number(b.colour === 'running') - Number(a.colour === 'running'));
    const height = Math.min(MAX_SLOTS_PIXELS, Math.max(1, slots.length) * 16) + GAP_PIXELS;
    return { label: count(slots.length, 'slot'), height, blocks, isParted: true };
  }

  #queueRow(): Row {
    const { depths } = this.timeline;
    const most = depths.reduce((peak, [, changes]) => Math.max(peak, changes), 0);
    const blocks = depths.flatMap(([fromMs, changes], at) => {
      const [toMs = this.reel.clockMs] = depths[at + 1] ?? [];
      const spot = (): Spot => ({ text: `${count(changes, 'change')} waiting` });
      const size = changes / most;
      return changes > 0 && toMs > fromMs
        ? { fromMs, toMs, lane: 1 - size, size, colour: 'merging', spot }
        : [];
    });
    return { label: `Waiting to merge, up to ${most}`, height: 48 + GAP_PIXELS, blocks };
  }

  #checksRow(): Row {
    const blocks = this.reel.checks.map(({ clockMs: toMs, durationMs, name, stage, passed }) => {
      const span = { fromMs: Math.max(0, toMs - durationMs), toMs };
      const spot = (): Spot => ({
        text: lasting(`${stage}: ${name} ${passed ? 'passed' : 'failed'}`, span),
      });
      return { ...span, lane: 0, size: 1, colour: passed ? 'changed' : 'failed', spot };
    });
    return { label: 'Checks', height: 16 + GAP_PIXELS, blocks, isParted: true };
  }
}

export const STINT_COLOURS = {
  running: 'an attempt',
  failed: 'its leaf failed',
  paused: 'cut short, or tried again',
};

function colourOf({ end }: Stint): keyof typeof STINT_COLOURS {
  if (end === 'failed') return end;
  return ['running', 'merging', 'changed', 'unchanged'].includes(end) ? 'running' : 'paused';
}
