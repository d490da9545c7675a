#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { messageOf } from '../errors.js';
import { printable } from '../format.js';
import { EXIT } from './output.js';

/** Each is a file beside this one that exports `command`. Only the one asked for is loaded. */
const COMMANDS = ['inspect', 'scan', 'evaluate', 'calibrate', 'train', 'experiment', 'worker', 'setup'];

function throwInsteadOfExit(command: Command): void {
  command.exitOverride();
  command.commands.forEach(throwInsteadOfExit);
}

async function main(): Promise<void> {
  const program = new Command('ragward')
    .description('The guard between a retriever and an LLM. Exit code 0: nothing found; 1: something found; 2: error.')
    .version(require('ragward/package.json').version);
  const asked = process.argv[2];
  for (const name of COMMANDS.includes(asked) ? [asked] : COMMANDS) program.addCommand(require(`./${name}.js`).command);
  throwInsteadOfExit(program);
  await program.parseAsync();
}

function report(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.clean : EXIT.error;
    return;
  }
  process.stderr.write(`ragward: ${messageOf(error).split('\n').map(printable).join('\n')}\n`);
  process.exitCode = EXIT.error;
}

// Node's own exit code for a crash is 1, which here means that something was found.
process.on('uncaughtException', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') report(error);
  process.exit(EXIT.error);
});

main().catch(report);
