import { A2A_PROTOCOL_VERSION, AgentCard } from '@a2a-js/sdk';

import { PRODUCT } from '../../domain/product.js';
import type { Offer } from '../../runtime.js';
import { DIFF_TYPE, JSON_TYPE, TEXT_TYPE } from './parts.js';

export const A2A_PATHS = { JSONRPC: '/a2a/jsonrpc', 'HTTP+JSON': '/a2a/rest' } as const;

const USAGE =
  'Send the goal as text, with a data part that names the action, as in the example of each skill. ' +
  'A task that needs input says what it waits for.';

/** A card has to have a skill. */
const PLAIN_SKILL = {
  id: 'plan',
  name: 'plan',
  description: 'Change a repository with the workers and validations that it is configured with.',
  tags: ['code'],
  examples: [JSON.stringify({ goal: 'What the change is for' })],
};

export function cardOf({ actions }: Offer, origin: string): AgentCard {
  const skills = actions.map(({ name, description, resource }) => ({
    id: resource === null ? name : `${resource}/${name}`,
    name,
    description: description?.trim() || `The action ${name}.`,
    tags: ['code', ...(resource === null ? [] : [resource])],
    examples: [
      JSON.stringify({
        goal: 'What the change is for',
        action: name,
        resource: resource ?? undefined,
      }),
    ],
  }));
  return AgentCard.fromJSON({
    name: PRODUCT.name,
    description: `${PRODUCT.description} ${USAGE}`,
    version: PRODUCT.version,
    supportedInterfaces: Object.entries(A2A_PATHS).map(([protocolBinding, path]) => ({
      url: origin + path,
      protocolBinding,
      protocolVersion: A2A_PROTOCOL_VERSION,
    })),
    capabilities: { streaming: true, pushNotifications: false, extendedAgentCard: false },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: 'Bearer' } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: [TEXT_TYPE, JSON_TYPE],
    defaultOutputModes: [JSON_TYPE, DIFF_TYPE, TEXT_TYPE],
    skills: skills.length > 0 ? skills : [PLAIN_SKILL],
  });
}
