import { digestOf } from '../digest.js';

/** A machine and a home on it. The same path at another seat may be another repository. */
export function seatAt(machine: string, home: string): string {
  return `${machine}#${digestOf(home, 8)}`;
}

export function machineOf(seat = ''): string {
  return seat.replace(/#\w+$/, '');
}
