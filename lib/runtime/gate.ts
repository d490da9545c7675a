import { setMaxListeners } from 'node:events';
import { invalid, RagwardError } from '../errors.js';
import type { Limits } from './limits.js';

export interface CallOptions {
  signal?: AbortSignal;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Admits the calls of one public object: it bounds them, times them out, and lets `close` wait for them. */
export class Gate {
  #active = 0;
  #closing: Promise<void> | undefined;
  #onIdle: (() => void) | undefined;

  constructor(
    private readonly owner: string,
    private readonly limits: Required<Limits>,
  ) {}

  /** Calls admitted and not yet finished. */
  get active(): number {
    return this.#active;
  }

  /**
   * Runs `work` with a signal that fires on the caller's abort or the timeout. The call rejects at once then,
   * but holds its place until `work` has unwound.
   */
  async run<T>(signal: AbortSignal | undefined, work: (signal?: AbortSignal) => Promise<T>): Promise<T> {
    const { maxQueue, timeoutMs } = this.limits;
    if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid('signal', 'an AbortSignal', signal);
    if (this.#closing) throw new RagwardError('CLOSED', `This ${this.owner} is closed. Create a new one.`);
    signal?.throwIfAborted();
    if (this.#active >= maxQueue) {
      throw new RagwardError(
        'OVERLOADED',
        `The ${this.owner} has ${maxQueue} calls in flight. Retry later, or raise limits.maxQueue.`,
      );
    }
    if (!signal && timeoutMs > LONGEST_TIMER_MS) return this.#count(work);

    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const relay = (): void => stop.abort(signal?.reason);
    const expire = (): void =>
      stop.abort(
        new RagwardError('TIMEOUT', `The call took over ${timeoutMs} ms. Send less, or raise limits.timeoutMs.`),
      );
    const timer = timeoutMs > LONGEST_TIMER_MS ? undefined : setTimeout(expire, timeoutMs);
    signal?.addEventListener('abort', relay);
    try {
      return await new Promise<T>((resolve, reject) => {
        stop.signal.addEventListener('abort', () => reject(stop.signal.reason));
        this.#count(work, stop.signal).then(resolve, reject);
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', relay);
    }
  }

  /** Refuses new calls, waits for those in flight, then runs `release` once. */
  close(release: () => Promise<void>): Promise<void> {
    this.#closing ??= new Promise<void>((resolve) => {
      this.#onIdle = resolve;
      if (this.#active === 0) resolve();
    }).then(release);
    return this.#closing;
  }

  async #count<T>(work: (signal?: AbortSignal) => Promise<T>, signal?: AbortSignal): Promise<T> {
    this.#active++;
    try {
      return await work(signal);
    } finally {
      if (--this.#active === 0) this.#onIdle?.();
    }
  }
}
