// Runs many plans at once on a server, each with two subscribers, and counts what those get.
import { randomUUID } from 'node:crypto';

import { parseSseStream } from '@a2a-js/sdk';

/** What a stream must have, at the least. It is not taken from the server's own list. */
const OWED = /^(PLAN_(ACTIVATED|TERMINATED)|SUBPLAN_(STARTED|COMPLETE)|\w+_COMPLETE|FILLER)$/;
const FILLER_BYTES = 60_000;

/**
 * The first plan also gets `fillerBytes` in events, and a third subscriber. With `stalls`, that one
 * reads nothing until all plans have ended. The filler has to be more than its sockets hold.
 */
export async function underLoad({ url, token, action, plans, fillerBytes, stalls }) {
  const post = (path, body) =>
    fetch(`${url}/a2a/rest${path}`, {
      method: 'POST',
      headers: {
        Authorization: `Bearer ${token}`,
        'A2A-Version': '1.0',
        'Content-Type': 'application/json',
      },
      body: JSON.stringify(body),
    });
  async function ask(data) {
    const message = { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ data }] };
    const answer = await (await post('/message:send', { message })).json();
    if (answer.error) throw new Error(answer.error.message);
    return answer.task ?? answer.message.parts[0].data.result;
  }

  async function read(response) {
    const events = [];
    for await (const { data } of parseSseStream(response)) {
      const event = JSON.parse(data).statusUpdate?.metadata.event;
      if (event)
        events.push({
          seq: event.seq,
          type: event.type,
          delayMs: Date.now() - Date.parse(event.time),
        });
    }
    return events;
  }

  /** An event that came twice or out of order counts as lost too. */
  async function lostOf(plan, streams) {
    const owed = [];
    for (
      let since = 0, page;
      (page = await ask({ operation: 'plan.events', plan, since })).events.length > 0;
    ) {
      owed.push(...page.events.filter(({ type }) => OWED.test(type)).map(({ seq }) => seq));
      since = page.events.at(-1).seq;
    }
    const lostIn = (events) => {
      const got = events.filter(({ type }) => OWED.test(type));
      return (
        owed.filter((seq, at) => got[at]?.seq !== seq).length +
        Math.max(0, got.length - owed.length)
      );
    };
    return streams.reduce((sum, events) => sum + lostIn(events), 0);
  }

  const ids = [];
  while (ids.length < plans) {
    const settings = { apply: { branch: randomUUID() } };
    ids.push((await ask({ operation: 'plan.create', goal: 'Edit', action, settings })).id);
  }
  const subscribe = (id) => post(`/tasks/${id}:subscribe`);
  const responses = await Promise.all(ids.flatMap((id) => [subscribe(id), subscribe(id)]));
  const reading = Promise.all(responses.map(read));
  const third = await subscribe(ids[0]);
  const readAtOnce = stalls ? null : read(third);
  for (let bytes = 0; bytes < fillerBytes; bytes += FILLER_BYTES)
    await ask({
      operation: 'plan.publish',
      plan: ids[0],
      type: 'FILLER',
      data: 'x'.repeat(FILLER_BYTES),
    });

  const startMs = performance.now();
  const tasks = await Promise.all(ids.map((plan) => ask({ operation: 'plan.execute', plan })));
  const streams = await reading;
  const seconds = (performance.now() - startMs) / 1000;
  let lost = 0;
  for (const [at, id] of ids.entries()) lost += await lostOf(id, streams.slice(2 * at, 2 * at + 2));
  const delays = streams
    .flat()
    .filter(({ type }) => type !== 'FILLER')
    .map(({ delayMs }) => delayMs);
  return {
    applied: tasks.filter(({ artifacts }) => artifacts.at(-1).parts[0].data.outcome === 'applied')
      .length,
    subscribers: streams.length,
    updates: delays.length,
    lost,
    lostByThird: await lostOf(ids[0], [await (readAtOnce ?? read(third))]),
    seconds,
    delayMs: delays.sort((a, b) => a - b)[Math.floor(delays.length / 2)],
  };
}
