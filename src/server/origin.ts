import { isIP } from 'node:net';

import type { MiddlewareHandler } from 'hono';

import { Refusal } from './refusals.js';

export interface Address {
  /** What it listens on. */
  host: string;
  /** Where callers reach it, if that is through a proxy or by another name. */
  url?: URL;
}

/**
 * Keeps out web pages. One on another origin says so. One whose name was made to point here still
 * sends that name as the Host, which an IP address cannot be.
 */
export function checkOrigin({ host: bound, url }: Address): MiddlewareHandler {
  const names = ['localhost', bound.toLowerCase(), url?.hostname];
  return (c, next) => {
    const [{ host, hostname }, origin] = [new URL(c.req.url), c.req.header('Origin')];
    const refuse = (message: string): never => {
      const hint = 'If that is its public address, start the server with --url.';
      throw new Refusal('PERMISSION_DENIED', message, hint, 'forbidden');
    };
    if (!names.includes(hostname) && !isIP(hostname.replace(/^\[|\]$/g, '')))
      refuse(`This server does not answer to the name ${hostname}.`);
    if (origin !== undefined && origin !== `http://${host}` && origin !== url?.origin)
      refuse(`This server takes no request from a page on ${origin}.`);
    return next();
  };
}
