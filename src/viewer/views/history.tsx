import type { VNode } from 'preact';

import { countUntil } from '../../domain/chronicle/reel.js';
import { durationText, numberText } from '../../domain/views/amounts.js';
import type { Scene } from '../model/scene.js';

interface Props {
  scene: Scene;
  isLive: boolean;
  /** Undefined follows the plan's end. */
  onSeek: (seq: number | undefined) => void;
}

export function History({ scene: { reel, seq, moment }, isLive, onSeek }: Props): VNode {
  const isAtEnd = seq === reel.seq;
  const [, markMs = 0] = reel.marks[countUntil(reel.marks, seq) - 1] ?? [];
  const clockMs = isAtEnd ? reel.clockMs : Math.max(markMs, moment.clockMs);
  const place = `Event ${numberText(seq)} of ${numberText(reel.seq)}, at ${durationText(clockMs / 1000)}`;
  return (
    <div class={isAtEnd ? 'history' : 'history past'}>
      <label for="history">History</label>
      <input
        id="history"
        type="range"
        min={1}
        max={reel.seq}
        value={seq}
        aria-valuetext={place}
        onInput={({ currentTarget: { valueAsNumber: to } }) =>
          onSeek(to < reel.seq ? to : undefined)
        }
      />
      <span>{place}</span>
      <button disabled={isAtEnd} onClick={() => onSeek(undefined)}>
        {isLive ? 'Back to now' : 'To the end'}
      </button>
    </div>
  );
}
