import { isUtf8 } from 'node:buffer';

import {
  ResourceNotFoundError,
  type ListResourcesResult,
  type ReadResourceResult,
  type ResourceTemplateType,
} from '@modelcontextprotocol/server';

import { Problem } from '../../domain/problem.js';
import { clip } from '../../domain/wording.js';
import type { Counter } from '../../runtime.js';
import { briefly, textOf } from './results.js';

const PLANS = 'agents://plans';
const JSON_TYPE = 'application/json';
const PAGE_PLANS = 50;
const MAX_TITLE_CHARS = 80;

const VIEWS = [
  { name: 'report', path: '', call: 'plan.show', mimeType: JSON_TYPE },
  { name: 'tree', path: '/tree', call: 'plan.tree', mimeType: JSON_TYPE },
  { name: 'diff', path: '/diff', call: 'plan.diff', mimeType: 'text/x-diff' },
  { name: 'decisions', path: '/decisions', call: 'plan.decisions', mimeType: JSON_TYPE },
] as const;

export const TEMPLATES: ResourceTemplateType[] = VIEWS.map(({ name, path, mimeType }) => ({
  name,
  uriTemplate: `${PLANS}/{id}${path}`,
  description: `The ${name} of a plan.`,
  mimeType,
}));

/** The cursor is the id of the last plan so far. */
export async function listResources(
  counter: Counter,
  cursor?: string,
): Promise<ListResourcesResult> {
  const plans = await counter.call('plan.list', {});
  const start = plans.findIndex(({ id }) => id === cursor) + 1;
  if (cursor !== undefined && start === 0)
    throw new Problem('bad_input', 'That cursor is not one of ours.', 'Start from the first page.');
  const page = plans.slice(start, start + PAGE_PLANS);
  const index = { uri: PLANS, name: 'plans', description: 'Your plans.', mimeType: JSON_TYPE };
  const views = page.flatMap(({ id, goal }) =>
    VIEWS.map(({ name, path, mimeType }) => ({
      uri: `${PLANS}/${id}${path}`,
      name: `${id} ${name}`,
      description: `The ${name} of: ${clip(goal, MAX_TITLE_CHARS)}`,
      mimeType,
    })),
  );
  return {
    resources: start === 0 ? [index, ...views] : views,
    ...(start + PAGE_PLANS < plans.length && { nextCursor: page.at(-1)?.id }),
  };
}

export async function readResource(counter: Counter, uri: string): Promise<ReadResourceResult> {
  if (uri === PLANS) {
    const text = textOf((await counter.call('plan.list', {})).map(briefly));
    return { contents: [{ uri, mimeType: JSON_TYPE, text }] };
  }
  const [, plan, path] = new RegExp(`^${PLANS}/([^/]+)(.*)$`).exec(uri) ?? [];
  const view = VIEWS.find((one) => one.path === path);
  if (!view) throw new ResourceNotFoundError(uri);
  const result = await counter.call(view.call, { plan }).catch((error: unknown) => {
    const isMissing = error instanceof Problem && error.code === 'not_found';
    throw isMissing ? new ResourceNotFoundError(uri) : error;
  });
  const isBinary = Buffer.isBuffer(result) && !isUtf8(result);
  const body = isBinary ? { blob: result.toString('base64') } : { text: textOf(result) };
  return { contents: [{ uri, mimeType: view.mimeType, ...body }] };
}
