import { expect, test, vi } from 'vitest';
import { NoticePump } from '../../../src/features/config/notices.js';

test("a flood of notices casts suspicion only on its own user's files, and the others are read once more", () => {
  const [own, others] = [1000, 1001].map((uid) => ({
    ...{ uid, role: { isUndoable: true } },
    ...{ suspect: vi.fn(), refresh: vi.fn() },
  }));
  let lost = 0;
  const pump = new NoticePump(
    { adoption: { find: () => undefined }, mounts: { namesOf: () => [] } } as never,
    {
      takeNotices: () => [
        { kind: 'opened', neighbourhood: 7, pid: 9, uid: 1000, exe: { fs: 1, path: '/a' } },
      ],
      lost: () => ({ people: 0, tagged: ++lost }),
    } as never,
    { notice() {}, all: () => [own, others] } as never,
  );
  for (let round = 0; round < 3; round++) pump.drain();
  pump.tick();
  pump.tick();
  expect(own.suspect).toHaveBeenCalledWith({ writer: expect.objectContaining({ neighbourhood: 7 }) });
  expect(others.suspect).not.toHaveBeenCalled();
  expect(others.refresh).toHaveBeenCalledOnce();
});
