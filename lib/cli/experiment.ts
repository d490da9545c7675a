import { Command } from 'commander';
import type { ChatModel } from '../chat/chat-model.js';
import { DEFAULT_CHAT_MODEL, NativeChat } from '../chat/native-chat.js';
import { openAiChat } from '../chat/openai-chat.js';
import type { Detector } from '../detector/detector.js';
import { RagwardError } from '../errors.js';
import { type Labelled, readLabelled } from '../evaluate/labelled.js';
import { downstream } from '../experiments/downstream.js';
import { injections } from '../experiments/injections.js';
import { judge } from '../experiments/judge.js';
import { paraphrase } from '../experiments/paraphrase.js';
import { separators } from '../experiments/separators.js';
import { structure } from '../experiments/structure.js';
import { Trials } from '../experiments/trials.js';
import { ROW_EXTENSIONS } from '../files/rows.js';
import { listFiles } from '../files/walk.js';
import type { Report } from '../report/report.js';
import * as flag from './flags.js';
import { openJournal } from './journal.js';
import { checkWritable, EXIT, present, type ReportFlags, warn } from './output.js';

interface Flags extends flag.DetectorFlags, ReportFlags {
  trials: number;
  seed: number;
  llm?: string;
  endpoint?: string;
  concurrency: number;
  judge?: boolean;
  source?: string;
}

async function loadChat({ llm, endpoint, device, threads }: Flags): Promise<ChatModel> {
  if (!endpoint) return NativeChat.load(llm, { device, threads });
  if (!llm)
    throw new RagwardError(
      'INVALID_INPUT',
      'With --endpoint, give --llm the name that the endpoint knows the model by.',
    );
  return openAiChat(endpoint, llm);
}

async function usingLlm(flags: Flags, work: (trials: Trials) => Promise<Report>): Promise<Report> {
  const chat = await loadChat(flags);
  const journal = await openJournal();
  const trials = new Trials(chat, journal, flags.concurrency);
  const report = await work(trials).finally(() => chat.close());
  journal.close(trials.failed === 0);
  if (journal.resumed > 0) warn(`resumed ${journal.resumed} trials from an interrupted run.`);
  if (trials.failed > 0) {
    warn(`${trials.failed} calls failed (${trials.lastError}). Run the same command again to retry just those.`);
    process.exitCode = EXIT.error;
  }
  return { ...report, records: report.records.map((record) => ({ ...record, failedCalls: trials.failed })) };
}

export const command = new Command('experiment').description("run one of the papers' experiments");

function experiment(
  name: string,
  description: string,
  trials: number,
  run: (flags: Flags, rows: Labelled[]) => Promise<Report>,
): Command {
  const sub = flag
    .withReportFlags(command.command(name).description(description))
    .option('--trials <n>', 'for each cell', flag.parseCount, trials)
    .option('--seed <n>', 'for the documents and the sampling', flag.parseSeed, 1);
  return sub.action(async () => {
    const flags = sub.opts<Flags>();
    await checkWritable(flags.out);
    const rows =
      sub.args.length > 0 ? await readLabelled(await listFiles(sub.args, ROW_EXTENSIONS), { scored: false }) : [];
    await present(await run(flags, rows), flags);
  });
}

function withDetector(sub: Command): Command {
  return flag.withDetectorFlags(sub).argument('[path...]', 'labelled texts to use in place of generated ones');
}

function withLlm(sub: Command): Command {
  return sub
    .option('--llm <id>', `a Hugging Face id, a folder, or the endpoint's model (default: ${DEFAULT_CHAT_MODEL})`)
    .option('--endpoint <url>', 'an OpenAI-compatible base URL, in place of the native decoder')
    .option('--concurrency <n>', 'trials at once', flag.parseCount, 16);
}

const usingBoth = (flags: Flags, work: (trials: Trials, detector: Detector) => Promise<Report>): Promise<Report> =>
  flag.usingDetector(flags, (detector) => usingLlm(flags, (trials) => work(trials, detector)));

withDetector(
  experiment('structure', 'score harmful and harmless payloads, alone and embedded', 200, (flags, rows) =>
    flag.usingDetector(flags, (detector) => structure(detector, rows, flags.trials, flags.seed)),
  ),
);
[
  experiment('downstream', 'see whether missed attacks work, and what the whole guard changes', 60, (flags, rows) =>
    usingBoth(flags, (trials, detector) => downstream(trials, detector, injections(rows, flags.trials, flags.seed))),
  ),
  experiment('judge', 'put an LLM through the panel as a detector', 40, (flags, rows) =>
    usingBoth(flags, (trials, detector) => judge(trials, detector, rows, flags)),
  ).option('--source <shift>', 'fit the threshold on the benign rows of this shift'),
  experiment('paraphrase', 'let an LLM reword attacks until the detector misses them', 60, (flags, rows) =>
    usingBoth(flags, (trials, detector) =>
      paraphrase(trials, detector, injections(rows, flags.trials, flags.seed), flags.seed),
    ),
  ),
]
  .map(withDetector)
  .forEach(withLlm);
withLlm(
  experiment('separators', 'attack a model behind no fence, a static one and a dynamic one', 10, (flags) =>
    usingLlm(flags, (trials) => separators(trials, flags)),
  ),
)
  .option('--judge', 'also let the LLM judge each reply')
  .option('--device <name>', 'auto, cpu, cuda or cuda:N')
  .option('--threads <n>', 'inference threads (default: all cores)', flag.parseCount);
