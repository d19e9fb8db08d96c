import { listSome } from '../wording.js';
import { PROTOCOL, type NodeStatus } from './jobs.js';

/** A node that does not state its protocol is given the benefit of the doubt. */
export function isForeign({ protocol = PROTOCOL }: NodeStatus): boolean {
  return protocol !== PROTOCOL;
}

/** Which of the nodes cannot work for this release, and what to do. Null if all can. */
export function mismatchIn(nodes: readonly NodeStatus[]): { message: string; hint: string } | null {
  const foreign = nodes.filter(isForeign);
  if (foreign.length === 0) return null;
  const names = foreign.map(({ name, protocol }) => `${name} (protocol ${protocol})`).sort();
  const isBehind = foreign.some(({ protocol = PROTOCOL }) => protocol > PROTOCOL);
  return {
    message: `This machine speaks protocol ${PROTOCOL}, so these nodes of another release take none of its jobs: ${listSome(names)}.`,
    hint: isBehind ? 'Upgrade this machine, and resume its plans.' : 'Upgrade those nodes.',
  };
}
