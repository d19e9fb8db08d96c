import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';

import type { ToolResult } from '../../domain/agent/conversation.js';
import { bounded } from '../tools/bounding.js';

export function resultOf({ content, structuredContent, isError }: CallToolResult): ToolResult {
  const parts = content.map(textOf);
  const structured = JSON.stringify(structuredContent) as string | undefined;
  if (structured && !repeats(structuredContent, content)) parts.push(structured);
  const text = parts.join('\n') || '[No output.]';
  return {
    output: bounded(text, 'Ask the tool for less at a time.'),
    failed: isError === true,
  };
}

/** As a rule, a server says the same twice: as JSON in a text, or by wrapping its content. */
function repeats(structured: unknown, content: readonly ContentBlock[]): boolean {
  const squeeze = (text: string): string => text.replace(/\s/g, '');
  const texts = content.flatMap((block) => (block.type === 'text' ? [block.text] : []));
  if (texts.map(squeeze).includes(squeeze(JSON.stringify(structured)))) return true;
  const [only, ...others] = Object.values(structured ?? {}) as unknown[];
  if (others.length > 0) return false;
  return texts.some((text) => text === only) || JSON.stringify(only) === JSON.stringify(content);
}

function textOf(block: ContentBlock): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'resource_link':
      return `[Resource ${block.name}: ${block.uri}]`;
    case 'resource': {
      const { resource } = block;
      if ('text' in resource) return `[Resource ${resource.uri}]\n${resource.text}`;
      return notShown(`Resource ${resource.uri}`, resource.blob);
    }
    default:
      return notShown(block.mimeType, block.data);
  }
}

function notShown(what: string, base64: string): string {
  return `[${what}: ${Buffer.byteLength(base64, 'base64')} bytes, not shown.]`;
}
