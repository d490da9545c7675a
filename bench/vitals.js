// Preloaded into the soaked service: reports its memory, and its event-loop delay since the last report.
const { monitorEventLoopDelay } = require('node:perf_hooks');

const delay = monitorEventLoopDelay({ resolution: 1 });
delay.enable();
process.on('message', () => {
  process.send({ rss: process.memoryUsage.rss() / 1e6, delay: delay.percentile(99) / 1e6 });
  delay.reset();
});
process.channel.unref();
