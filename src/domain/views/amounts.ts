import { dollars } from '../wording.js';
import type { CapReport } from './progress.js';

/** "0.4 s", "42 s", "3 min 5 s", "2 h 10 min". */
export function durationText(seconds: number): string {
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  const [amount, large, small] =
    whole < 3600 ? [whole, 'min', 's'] : [Math.round(whole / 60), 'h', 'min'];
  const rest = amount % 60;
  return `${Math.floor(amount / 60)} ${large}${rest > 0 ? ` ${rest} ${small}` : ''}`;
}

/** "1,200", in every locale. */
export function numberText(amount: number): string {
  return String(Math.round(amount)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** "$0.42 of $10.00". */
export function capText({ unit, spent, limit }: CapReport): string {
  const write = { seconds: durationText, usd: dollars, count: numberText }[unit];
  return `${write(spent)} of ${write(limit)}`;
}

/** From this share on, a cap is pointed out. */
export const NEAR_CAP = 0.8;
