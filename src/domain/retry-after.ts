/** The pause that a response's headers ask for, or 0. A date is read by the server's own clock. */
export function retryAfterMsIn(headers: Readonly<Record<string, string>>): number {
  const after = headers['retry-after'] ?? '';
  const readings = [
    parseFloat(headers['retry-after-ms'] ?? ''),
    parseFloat(after) * 1000,
    Date.parse(after) - (Date.parse(headers.date ?? '') || Date.now()),
  ];
  return Math.max(0, readings.find(Number.isFinite) ?? 0);
}
