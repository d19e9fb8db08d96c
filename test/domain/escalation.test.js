import { expect, test } from 'vitest';

import { severest } from '#dist/domain/prevention/escalation.js';
import { escalate } from '#dist/index.js';

import { configOf } from '../support/records.js';

const CONFIDENCES = [1, 0.7, 0.6, 0.4, 0];

// For each layer, the first letter of the severity at each of those confidences.
test.each([
  ['auto', ['mmmmc', 'mmmmh', 'mmmmc', 'lllll']],
  ['supervised', ['mmmhc', 'mmmhh', 'mmmhh', 'lllll']],
  ['semi-auto', ['mmhhc', 'mmhhh', 'mmhhh', 'lllll']],
  ['manual', ['mhhhc', 'mhhhh', 'mhhhh', 'lllll']],
])('escalation under %s', (default_profile, table) => {
  const { profile } = configOf({ automation: { default_profile } });
  const rowOf = (layer) => CONFIDENCES.map((one) => escalate(layer, one, profile)[0]).join('');
  expect([1, 2, 3, 4].map(rowOf)).toEqual(table);
});

test('the most severe wins, and among equals the first', () => {
  const findings = ['low', 'high', 'medium', 'high'].map((severity) => ({ severity }));
  expect(severest(findings)).toBe(findings[1]);
});
