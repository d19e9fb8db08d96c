import { resolve } from 'node:path';

import type { Resource } from '../services/config/resources.js';
import type { Context } from './context.js';

export async function add(context: Context, name: string, path: string): Promise<Resource> {
  const { root } = await context.services.openRepository(resolve(context.cwd, path));
  const resource = { name, path: root };
  await context.resources.add(resource);
  return resource;
}

export function list(context: Context): Promise<Resource[]> {
  return context.resources.list();
}

/** Forgets the name. The repository, and the plans on it, stay as they are. */
export function remove(context: Context, name: string): Promise<void> {
  return context.resources.remove(name);
}
