// Inspects a clean, an injected and a poisoned retrieval. The first run fetches the tracer's model (270 MB).
const { subscribe } = require('node:diagnostics_channel');
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { createGuard } = require('ragward');

async function main() {
  const guard = await createGuard({ policy: { injection: 'redact', poisoning: 'drop' } });
  const { device, precision, threads } = guard.stats();
  console.log(`ragward on ${device}, ${precision}, ${threads} threads`);
  let timings;
  subscribe('ragward:inspect', (event) => ({ timings } = event));

  for (const line of readFileSync(join(__dirname, 'retrievals.jsonl'), 'utf8').trim().split('\n')) {
    const { id, query, documents } = JSON.parse(line);
    const result = await guard.inspect({ system: 'Answer from the documents.', query, documents });
    console.log(`\n${id}: "${query}" -> ${result.verdict}`);
    for (const [i, { spans, action }] of result.documents.entries()) {
      const text = documents[i].text ?? documents[i];
      for (const { start, end } of spans)
        console.log(`  document ${i}, ${start}-${end}, ${action}: ${text.slice(start, end)}`);
    }
    const { poisoned, targets, documents: planted } = result.poisoning;
    if (poisoned) console.log(`  documents ${planted.join(', ')} push the answer "${targets[0]}", and are dropped`);
    console.log(
      `  ${Object.entries(timings)
        .map(([stage, ms]) => `${stage} ${ms.toFixed(2)} ms`)
        .join(', ')}`,
    );
  }
  await guard.close();
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 2;
});
