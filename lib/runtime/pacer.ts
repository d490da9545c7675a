import { setImmediate } from 'node:timers/promises';

/** Characters that may be read between two turns of the event loop: a millisecond or two of work. */
const CHARS_PER_TURN = 16_384;

let spent = 0;
let queue: Promise<void> = Promise.resolve();

/**
 * Await this before reading `chars` characters on the event loop. The allowance is shared by all calls, and those
 * that exceed it wait in line, so a burst of them cannot block timers either.
 */
export function pace(chars: number): Promise<void> | undefined {
  if (spent === 0) void setImmediate().then(startTurn);
  const fits = spent < CHARS_PER_TURN;
  spent += chars + 64;
  if (fits) return undefined;
  if (spent >= 2 * CHARS_PER_TURN) {
    spent = CHARS_PER_TURN;
    queue = queue.then(() => setImmediate());
  }
  return queue;
}

function startTurn(): void {
  spent = 0;
}
