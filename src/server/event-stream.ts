import { formatSSEErrorEvent, formatSSEEvent, SSE_HEADERS } from '@a2a-js/sdk';

/** Proxies close a connection that is silent for long. */
const KEEP_ALIVE_MS = 15_000;

/**
 * Server-sent events. The next item is asked for only when the reader has room for it, so a slow
 * reader holds nothing but its place. An error before the first item is thrown, and so gets a status.
 */
export async function eventStream(
  items: AsyncGenerator<unknown>,
  bodyOf: (item: unknown) => unknown,
  errorBody: (error: unknown) => unknown,
): Promise<Response> {
  const first = await items.next();
  let next: Promise<IteratorResult<unknown>> | undefined = Promise.resolve(first);
  const send = (stream: ReadableStreamDefaultController<Uint8Array>, text: string): void =>
    stream.enqueue(Buffer.from(text));
  let timer: NodeJS.Timeout | undefined;
  let isCancelled = false;
  const body = new ReadableStream<Uint8Array>({
    async pull(stream) {
      timer = setInterval(() => stream.desiredSize && send(stream, ': alive\n\n'), KEEP_ALIVE_MS);
      const [text, isLast] = await (next ?? items.next()).then(
        ({ done, value }): [string, boolean] =>
          done ? ['', true] : [formatSSEEvent(bodyOf(value)), false],
        (error): [string, boolean] => [formatSSEErrorEvent(errorBody(error)), true],
      );
      next = undefined;
      clearInterval(timer);
      if (isCancelled) return;
      if (text) send(stream, text);
      if (isLast) stream.close();
    },
    async cancel() {
      isCancelled = true;
      clearInterval(timer);
      await items.return(undefined);
    },
  });
  return new Response(body, { headers: SSE_HEADERS });
}
