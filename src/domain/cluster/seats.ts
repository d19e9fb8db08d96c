import { createHash } from 'node:crypto';

/** A machine and a home on it. The same path at another seat may be another repository. */
export function seatAt(machine: string, home: string): string {
  return `${machine}#${createHash('sha256').update(home).digest('hex').slice(0, 8)}`;
}

export function machineOf(seat = ''): string {
  return seat.replace(/#\w+$/, '');
}
