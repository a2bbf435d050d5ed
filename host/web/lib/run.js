// What the contract says of every run.

/** A full reply to `status` means that more events may follow. */
export const EVENTS_PER_REPLY = 200;

/** @param {string | undefined} status */
export const isLive = (status) => status === "running" || status === "cancelling";
