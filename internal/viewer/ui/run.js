// The page of one run, which follows it until it ends.

import { Details } from './details.js';
import { fill, report } from './dom.js';
import { Files } from './files.js';
import { History } from './history.js';
import { hasEnded, Summary } from './summary.js';
import { Timeline } from './timeline.js';

const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

export async function showRun(main, api, id) {
  const path = `/runs/${id}`, history = new History(), summary = new Summary(api, id);
  fill(main);
  const source = await api.text(`${path}/prompt`);
  summary.requirements = (await api.post('/check', { prompt: source })).roles;
  const timeline = new Timeline(history, (task, round) => details.narrow(task, round));
  const details = new Details(history, new Files(api, id), source, task => { timeline.selected = task; timeline.draw(); });
  fill(main, summary.nodes, timeline.node, details.node);
  const ticker = setInterval(() => timeline.live && timeline.draw(), 1000);
  api.signal.addEventListener('abort', () => clearInterval(ticker));

  const cursors = {};
  // readPage reports whether the page held anything.
  async function readPage(name, add, wait) {
    const page = await api.get(`${path}/${name}`, { cursor: cursors[name], wait });
    cursors[name] = page.cursor;
    page[name].forEach(add);
    return page[name].length > 0;
  }
  const readEvents = wait => readPage('events', event => history.addEvent(event), wait);

  // catchUp reads the run first, so that all of an ended run's history is read after it.
  async function catchUp() {
    const run = await api.get(path);
    await summary.show(run);
    timeline.live = !hasEnded(run);
    const more = await Promise.all([readEvents(), readPage('record', line => history.addLine(line))]);
    timeline.draw();
    details.show();
    return { more: more.includes(true), ended: hasEnded(run) && run.delivery?.status !== 'pending' };
  }

  for (let failed = false; ;) {
    try {
      const { more, ended } = await catchUp();
      if (failed) report(null);
      failed = false;
      if (more) continue;
      if (ended) break;
      await Promise.all([readEvents(20), sleep(300)]);
    } catch (error) {
      if (api.signal.aborted || error.status < 500) throw error;
      report(error);
      failed = true;
      await sleep(3000);
    }
  }
  main.dataset.loaded = id;
}
