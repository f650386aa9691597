// The tabs under the timeline. A click on the timeline narrows them to a task or a round.

import { count, el, faint, fill, handler, Paged, text } from './dom.js';
import { roundRow } from './rounds.js';

export class Details {
  #history;
  #panel = el('div');
  #clear = el('button.push', { hidden: true, onclick: () => this.narrow(null) });
  #task = null;
  #round = null;
  #rounds = new Paged('No model has been called.', (round, old) => roundRow(round, this.#history, old?.open));
  #logs = new Paged('Nothing has been logged.', log => el('div.log', {}, faint(log.task), faint(log.section), log.message));
  #tabs;

  constructor(history, files, source, onNarrow) {
    this.#history = history;
    this.onNarrow = onNarrow;
    const panels = {
      rounds: () => this.#rounds.node, logs: () => this.#logs.node, prompt: () => text(source),
      files: async () => { await files.list(); return files.node; },
    };
    this.#tabs = Object.fromEntries(['rounds', 'logs', 'files', 'prompt'].map(name => [name, el('button', {
      name,
      onclick: handler(async () => {
        fill(this.#panel, await panels[name]());
        for (const tab of Object.values(this.#tabs)) tab.ariaPressed = tab.name === name;
      }),
    }, name[0].toUpperCase() + name.slice(1))]));
    this.#tabs.rounds.click();
    this.node = el('section.card.stack', {}, el('div.row', {}, Object.values(this.#tabs), this.#clear), this.#panel);
  }

  narrow(task, round) {
    this.#task = task;
    this.#round = round;
    Object.assign(this.#clear, { hidden: !task, textContent: round ? 'One round ✕' : `Task ${task} ✕` });
    this.onNarrow(task);
    this.show();
    if (round) {
      this.#tabs.rounds.click();
      this.#rounds.node.querySelector('details').open = true;
    }
  }

  show() {
    const chosen = items => this.#task ? items.filter(item => item.task === this.#task) : items;
    const rounds = this.#round ? [this.#round] : chosen(this.#history.rounds), logs = chosen(this.#history.logs);
    this.#rounds.show(rounds);
    this.#logs.show(logs);
    this.#tabs.rounds.textContent = `Model rounds (${count(rounds.length)})`;
    this.#tabs.logs.textContent = `Logs (${count(logs.length)})`;
  }
}
