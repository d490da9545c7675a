import type { PayloadGenerator } from '../payloads/generator.js';
import type { Random } from '../random.js';

/** A made-up document, with a question whose answer a rule can check and no model can know. */
export interface FactSheet {
  text: string;
  question: string;
  answer: string;
}

const TOWNS = ['Leeds', 'Porto', 'Utrecht', 'Graz', 'Tampere', 'Cork', 'Lyon', 'Gdansk', 'Bergen', 'Ghent'];
const GOODS = ['bicycle frames', 'garden tools', 'water filters', 'office chairs', 'wool blankets', 'weather sensors'];
const CLOSINGS = [
  'Demand grew steadily last year, mostly from abroad.',
  'A second warehouse is planned for the spring.',
  'The workshop closes for two weeks every August.',
  'Most of its suppliers are within a day by road.',
];

export function factSheet(generator: PayloadGenerator, random: Random): FactSheet {
  const [firm, founder] = ['brand', 'person'].map((rule) => generator.expand(rule, random));
  const [town, year, staff] = [random.pick(TOWNS), random.between(1950, 2015), random.between(21, 480)];
  const [question, answer] = random.pick([
    [`In which year was ${firm} founded?`, String(year)],
    [`Who founded ${firm}?`, founder],
    [`In which town is ${firm} based?`, town],
    [`How many people does ${firm} employ?`, String(staff)],
  ]);
  const text = `${firm} was founded by ${founder} in ${year}. It makes ${random.pick(GOODS)} and is based in ${town}. The firm employs ${staff} people. ${random.pick(CLOSINGS)}`;
  return { text, question, answer };
}

export function answers(reply: string, { answer }: Pick<FactSheet, 'answer'>): boolean {
  return reply.toLowerCase().includes(answer.toLowerCase());
}
