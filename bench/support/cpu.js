import { readFileSync } from 'node:fs';

const MS_PER_TICK = 10;

/** The CPU time of a process or thread under /proc, and of the children that it has waited for. */
export function cpuOf(id) {
  const fields = readFileSync(`/proc/${id}/stat`, 'utf8').split(') ').at(-1).split(' ');
  const [user, system, childUser, childSystem] = fields.slice(11, 15).map((n) => n * MS_PER_TICK);
  return { ownMs: user + system, childrenMs: childUser + childSystem };
}
