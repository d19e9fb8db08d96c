/** Whether arrays and objects lie more than `levels` deep in one another. A circle always does. */
export function isNestedOver(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isNestedOver(levels - 1, inner));
}
