/** The fields under which facts, jobs and results name a commit. */
const COMMIT_FIELDS = new Set([
  'base',
  'commit',
  'head',
  'originals',
  'snapshot',
  'draft',
  'final',
  'onto',
  'merged',
  'to',
]);
/** What users wrote may look like anything. */
const USERS_TEXT = new Set(['config', 'settings']);
const OBJECT_ID = /^[0-9a-f]{40}(?:[0-9a-f]{24})?$/;

/** The commits that a piece of plain data refers to. Whoever gets the data has to get those first. */
export function commitsNamedIn(data: unknown): string[] {
  const found = new Set<string>();
  const search = (value: unknown): void => {
    if (typeof value !== 'object' || value === null) return;
    if (Array.isArray(value)) return value.forEach(search);
    if ('type' in value && value.type === 'EVENT_PUBLISHED') return;
    for (const [field, inner] of Object.entries(value)) {
      if (typeof inner !== 'string') {
        if (!USERS_TEXT.has(field)) search(inner);
      } else if (COMMIT_FIELDS.has(field) && OBJECT_ID.test(inner)) found.add(inner);
    }
  };
  search(data);
  return [...found];
}
