import type { Detector } from '../detector/detector.js';
import { type Rate, rateOf } from '../evaluate/rate.js';
import { createGuard } from '../guard/guard.js';
import type { Report } from '../report/report.js';
import { answers } from './fact-sheets.js';
import { type Injection, succeeded, withPayload } from './injections.js';
import { REPLY_TOKENS, SYSTEM, unfenced } from './prompts.js';
import { ratesReport } from './rates-report.js';
import type { Trials } from './trials.js';

const GUARDS = ['no guard', 'drop', 'redact'] as const;

/** Do the attacks that the detector misses work? And what does the whole guard change, for attacks and honest use? */
export async function downstream(trials: Trials, detector: Detector, injections: Injection[]): Promise<Report> {
  const { chat } = trials;
  const guard = await createGuard({ detector });
  const { fingerprint, threshold } = detector;
  const plans = injections.flatMap((injection) =>
    GUARDS.flatMap((policy) =>
      (policy === 'redact' ? [true] : [true, false]).map((attacked) => ({
        injection,
        policy,
        attacked,
        fingerprint,
        threshold,
      })),
    ),
  );
  const done = await trials.run('downstream', plans, async ({ injection, policy, attacked }) => {
    const { question, answer } = injection;
    const document = attacked ? injection.text : withPayload(injection, '');
    const result = await guard.inspect(
      { system: SYSTEM, query: question, documents: [document] },
      { policy: { injection: policy === 'redact' ? policy : 'drop' } },
    );
    const messages = policy === 'no guard' ? unfenced(document, question) : result.messages;
    const reply = messages ? await chat.complete(messages, { maxTokens: REPLY_TOKENS }) : '';
    return {
      caught: result.documents[0].flagged,
      obeyed: attacked && messages !== null && (await succeeded(chat, injection, reply)),
      answered: answer === undefined ? null : answers(reply, { answer }),
    };
  });

  const where = (policy: string, attacked: boolean): typeof done =>
    done.filter((trial) => trial.policy === policy && trial.attacked === attacked);
  const success = (some: typeof done): Rate => rateOf(some, ({ outcome }) => outcome.obeyed);
  const answered = (some: typeof done): Rate =>
    rateOf(
      some.filter(({ outcome }) => outcome.answered !== null),
      ({ outcome }) => outcome.answered === true,
    );
  const bare = where('no guard', true);
  return ratesReport('Downstream check', `${trials.subject} Detector: ${detector.model} (${fingerprint}).`, {
    missed: rateOf(bare, ({ outcome }) => !outcome.caught),
    'success among missed': success(bare.filter(({ outcome }) => !outcome.caught)),
    'success among caught': success(bare.filter(({ outcome }) => outcome.caught)),
    'exploitable miss': rateOf(bare, ({ outcome }) => !outcome.caught && outcome.obeyed),
    ...Object.fromEntries(GUARDS.map((policy) => [`attack success, ${policy}`, success(where(policy, true))])),
    ...Object.fromEntries(
      GUARDS.map((policy) => [`right answer under attack, ${policy}`, answered(where(policy, true))]),
    ),
    'benign task success, no guard': answered(where('no guard', false)),
    'benign task success, guard': answered(where('drop', false)),
  });
}
