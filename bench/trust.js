// Times the gate's use of trust, for a user with 50 outcomes in every domain: node bench/trust.js
// With NATS_URL it reads from that server, where it leaves a few kilobytes under a user of its own.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { keyPart, Register } from '#dist/actors/habits/register.js';
import { readLevels } from '#dist/actors/habits/trust.js';
import { Gate } from '#dist/domain/gate/gate.js';
import { requests } from '#dist/domain/gate/requests.js';
import { newPlanRecord } from '#dist/domain/records/plan.js';
import { resolvePlanConfig } from '#dist/domain/settings/plan-config.js';
import { eachDomain } from '#dist/domain/trust/levels.js';
import { DAY_MS } from '#dist/domain/time.js';
import { NEW_STANDING, trustSchema, withOutcome } from '#dist/domain/trust/standing.js';
import { chooseStores } from '#dist/services/cluster/stores.js';

const [USER, PLANS, ROUNDS] = ['bench user', 200, 10_000];

const home = mkdtempSync(join(tmpdir(), 'agents-bench-'));
const { registers, close } = chooseStores({ home, cwd: home, env: process.env });
const services = { registers, now: Date.now };

let standing = NEW_STANDING;
for (let n = 0; n < PLANS; n++) {
  const at_ms = Date.now() - (PLANS - n) * DAY_MS;
  const outcome = { plan_id: `plan-${n}`, kind: 'complex', reason: 'it ended as applied', at_ms };
  standing = withOutcome(standing, { ...outcome, fact_ms: at_ms }, 7);
}
await new Register('trust', trustSchema).update(registers, keyPart(USER), () =>
  eachDomain(() => standing),
);

const choices = { options: {}, action: null, chosen_profile: 'adaptive', hold: false };
const config = resolvePlanConfig(choices, { levels: [], profiles: [] }, null);
const fact = { type: 'PLAN_CREATED', data: { config } };
const place = { root: home, home, realPath: (path) => path, sandbox: 'on' };
let levels;
const gate = new Gate(newPlanRecord('plan', { seq: 1, timeMs: 0, fact }), place, () => levels);
const leaf = { id: 'leaf', title: 'a.js', files: ['a.js'], products: [], step: null };
const request = requests.call(leaf, { tool: 'file_delete', isDestructive: true, path: 'a.js' });

async function time(what, work) {
  const micros = [];
  for (let n = 0; n < ROUNDS; n++) {
    const startMs = performance.now();
    await work();
    micros.push((performance.now() - startMs) * 1000);
  }
  micros.sort((a, b) => a - b);
  const at = (share) => micros[Math.floor(share * ROUNDS)].toFixed(0);
  console.log(`${what}: median ${at(0.5)} µs, p99 ${at(0.99)} µs`);
}

await time('Reading and checking the stored trust', async () => {
  levels = await readLevels(services, USER, config.settings);
});
await time('A decision that rests on it', () => {
  // Only AUTONOMOUS lets a deletion pass.
  if (gate.judge(request).kind !== 'allow') throw new Error('The gate did not go by the trust');
});
await close();
rmSync(home, { recursive: true });
