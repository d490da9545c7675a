import { channel } from 'node:diagnostics_channel';
import { RagwardError } from '../errors.js';

const CHANNELS = {
  scan: channel('ragward:scan'),
  trace: channel('ragward:trace'),
  inspect: channel('ragward:inspect'),
  toolResult: channel('ragward:tool-result'),
};

/**
 * Publishes one event when a call ends. `summarise` must give no user text, which is also why this is not a tracing
 * channel: those hand subscribers the result itself.
 */
export async function traced<T>(
  name: keyof typeof CHANNELS,
  call: () => Promise<T>,
  summarise: (result: T) => object,
): Promise<T> {
  const events = CHANNELS[name];
  if (!events.hasSubscribers) return call();
  const start = performance.now();
  try {
    const result = await call();
    events.publish({ ...summarise(result), durationMs: performance.now() - start });
    return result;
  } catch (error) {
    events.publish({
      error: error instanceof RagwardError ? error.code : 'ABORTED',
      durationMs: performance.now() - start,
    });
    throw error;
  }
}
