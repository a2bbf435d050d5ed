import { hasCode, onIfOffered } from "./bridge";

const OUTAGE_ATTEMPTS = 12;

/** Waits longer with each attempt, from 50 ms to `longest`, but ends as soon as a lost host is back. */
export function backOff(attempt: number, longest = 2000): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(finish, Math.min(50 * 2 ** attempt, longest));
    const stopListening = onIfOffered("connection", ({ connected }) => connected && finish());
    function finish() {
      clearTimeout(timer);
      stopListening();
      resolve();
    }
  });
}

/**
 * A write whose reply was lost with the host may or may not have landed. Reporting a failure would
 * invite the user to do it twice, so this waits some 15 seconds for the host and lets `lookUp` see.
 * Throws `failure` unless the write is found.
 */
export async function recoverReply<T>(failure: unknown, lookUp: () => Promise<T | undefined>): Promise<T> {
  for (let attempt = 0; attempt < OUTAGE_ATTEMPTS && hasCode(failure, "disconnected"); attempt++) {
    await backOff(attempt);
    const found = await lookUp().catch(() => null);
    if (found) return found;
    if (found === undefined) break;
  }
  throw failure;
}
