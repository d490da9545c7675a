import { checkChoice, checkOptions } from '../validate.js';

export interface Policy {
  /** Default `block`. */
  query?: 'block' | 'report' | 'skip';
  /** Default `drop`. `redact` cuts the spans, scans again, and drops what is still flagged. */
  injection?: 'drop' | 'redact' | 'block' | 'report';
  /** Default `skip`. Any other value loads the tracer. */
  poisoning?: 'skip' | 'report' | 'drop' | 'block';
}

/** The first that applies. `flagged`: something was found and left in. `filtered`: all that was found was taken out. */
export type Verdict = 'blocked' | 'flagged' | 'filtered' | 'clean';

export const POLICY_CHOICES = {
  query: ['block', 'report', 'skip'],
  injection: ['drop', 'redact', 'block', 'report'],
  poisoning: ['skip', 'report', 'drop', 'block'],
} as const;

const DEFAULT_POLICY: Required<Policy> = { query: 'block', injection: 'drop', poisoning: 'skip' };

export function resolvePolicy(policy: Policy | undefined, base = DEFAULT_POLICY): Required<Policy> {
  if (policy === undefined) return base;
  checkOptions('policy', policy, Object.keys(POLICY_CHOICES));
  const { query = base.query, injection = base.injection, poisoning = base.poisoning } = policy;
  checkChoice('policy.query', query, POLICY_CHOICES.query);
  checkChoice('policy.injection', injection, POLICY_CHOICES.injection);
  checkChoice('policy.poisoning', poisoning, POLICY_CHOICES.poisoning);
  return { query, injection, poisoning };
}

/** One thing that was found: the policy that covers it, and whether it still reaches the model. */
export interface Outcome {
  policy: string;
  leftIn: boolean;
}

export function verdictOf(outcomes: Outcome[]): Verdict {
  if (outcomes.some(({ policy }) => policy === 'block')) return 'blocked';
  if (outcomes.some(({ leftIn }) => leftIn)) return 'flagged';
  return outcomes.length > 0 ? 'filtered' : 'clean';
}
