import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

/**
 * The cores that this process can keep busy. Node 20 counts the affinity mask and not a container's CPU quota, and
 * threads beyond the quota get the whole process throttled.
 */
export function usableCores(cgroup = '/sys/fs/cgroup'): number {
  const read = (file: string): string =>
    existsSync(join(cgroup, file)) ? readFileSync(join(cgroup, file), 'utf8') : '';
  const limit = read('cpu.max') || `${read('cpu/cpu.cfs_quota_us')} ${read('cpu/cpu.cfs_period_us')}`;
  const [quota, period] = limit.trim().split(/\s+/).map(Number);
  return Math.min(availableParallelism(), quota > 0 ? Math.max(1, Math.floor(quota / period)) : Infinity);
}
