// Preloaded into the soaked service: reports its memory and event-loop delay since the last report.
const { monitorEventLoopDelay } = require('node:perf_hooks');

const delay = monitorEventLoopDelay({ resolution: 1 });
delay.enable();
let samples = [];
setInterval(() => samples.push(process.memoryUsage()), 200).unref();

process.on('message', () => {
  process.send({
    rss: Math.max(...samples.map(({ rss }) => rss)) / 1e6,
    // Just after a full collection, all that is left is live.
    live: Math.min(...samples.map(({ heapUsed }) => heapUsed)) / 1e6,
    delay: delay.percentile(99) / 1e6,
  });
  delay.reset();
  samples = [];
});
process.channel.unref();
