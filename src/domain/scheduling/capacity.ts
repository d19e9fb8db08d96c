import type { Settings } from '../settings/schema.js';

export interface Headroom {
  freeMemoryBytes: number;
  /** The workspaces that exist, and those that the disk still has room for. */
  workspaces: number;
}

export interface Capacity {
  slots: number;
  limitedBy: 'memory' | 'disk' | null;
}

/** How many leaves may run at once now. One always may, so that the plan gets on. */
export function capacityFor(
  { max_parallel_subplans: wanted, memory_per_leaf_mb }: Settings['execution'],
  headroom: Headroom,
  running: number,
): Capacity {
  const byMemory =
    memory_per_leaf_mb === 0
      ? Infinity
      : running + Math.floor(headroom.freeMemoryBytes / (memory_per_leaf_mb * 2 ** 20));
  // The merge queue needs a workspace too.
  const byDisk = headroom.workspaces - 1;
  const slots = Math.max(1, Math.min(wanted, byMemory, byDisk));
  if (slots === wanted) return { slots, limitedBy: null };
  return { slots, limitedBy: byMemory <= byDisk ? 'memory' : 'disk' };
}
