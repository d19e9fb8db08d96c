import { setTimeout } from 'node:timers/promises';

import {
  ProtocolErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';

const GOODBYE_MS = 1000;
const BROKEN_OFF = 'its answer broke off, so the call may or may not have taken effect';

/** MCP over streamable HTTP, with what the SDK's transport leaves to its user. */
export class HttpTransport extends StreamableHTTPClientTransport {
  constructor({ url, token }: { url: string; token: string | undefined }) {
    const headers = { ...(token && { Authorization: `Bearer ${token}` }) };
    super(new URL(url), { requestInit: { headers } });
  }

  /** The SDK would wait on for an answer whose stream has ended. It ignores a second answer. */
  override send(
    ...[message, options]: Parameters<StreamableHTTPClientTransport['send']>
  ): Promise<void> {
    if (!('method' in message && 'id' in message)) return super.send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: BROKEN_OFF };
    const fail = (): void => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    const onRequestStreamEnd = message.method.startsWith('tools/') ? fail : undefined;
    return super.send(message, { onRequestStreamEnd, ...options });
  }

  /** The server has run nothing of such a request. The spec says 404, and its own sample server 400. */
  isEndOfSession(error: unknown): boolean {
    if (this.sessionId === undefined || !(error instanceof SdkHttpError)) return false;
    return error.status === 404 || (error.status === 400 && /session.?id/i.test(error.message));
  }

  async sayGoodbye(): Promise<void> {
    const patience = setTimeout(GOODBYE_MS, undefined, { ref: false });
    await Promise.race([this.terminateSession().catch(() => undefined), patience]);
  }
}
