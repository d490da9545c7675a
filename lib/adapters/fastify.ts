import type { FastifyPluginAsync } from 'fastify';
import { fastifyPlugin } from 'fastify-plugin';
import { type ErrorCode, RagwardError } from '../errors.js';
import { createGuard, type Guard, type GuardOptions } from '../guard/guard.js';

declare module 'fastify' {
  interface FastifyInstance {
    guard: Guard;
  }
}

/** Options for a new guard; or a guard of your own, which stays yours to close. */
type PluginOptions = GuardOptions & { guard?: Guard };

const STATUS: Partial<Record<ErrorCode, number>> = {
  INVALID_INPUT: 400,
  BLOCKED: 403,
  TOO_LARGE: 413,
  OVERLOADED: 503,
  CLOSED: 503,
  TIMEOUT: 504,
};

/** Gives the server `guard`, loaded before it is ready and closed after its last request. */
const plugin: FastifyPluginAsync<PluginOptions> = async (
  app,
  { guard: given, policy, detector, tracer, fence, limits },
) => {
  const guard = given ?? (await createGuard({ policy, detector, tracer, fence, limits }));
  app.decorate('guard', guard);
  if (!given) app.addHook('onClose', () => guard.close());
  app.addHook('onError', async (_request, reply, error) => {
    if (!(error instanceof RagwardError) || !STATUS[error.code]) return;
    Object.assign(error, { statusCode: STATUS[error.code] });
    if (error.code === 'OVERLOADED') reply.header('retry-after', 1);
  });
};

const ragward: FastifyPluginAsync<PluginOptions> = fastifyPlugin(plugin, { name: 'ragward', fastify: '5.x' });

// The plugin is the module, so that `require` and a default import give the same thing.
export = ragward;
