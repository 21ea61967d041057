// What waits in one queue, and the ways to drop or redirect it.

import { ask } from './api.js';
import { confirmAndDo } from './confirm.js';
import { preview, previewPart } from './content.js';
import { html } from './dom.js';
import { counted, moment, size } from './format.js';
import { Question } from './question.js';
import { link } from './route.js';

/** @import {Query, Queued} from './api.js' */
/** @import {Preview} from './content.js' */
/** @import {Picture} from './watch.js' */

const mostListed = 20;

export class QueuePanel {
  /** @type {Question<{flow_files: Queued[]}>} */
  #question;
  #redraw;
  #name = '';
  #isListed = false;
  #destination = '';
  /** @type {Preview & {id: number} | undefined} */
  #peeked;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
    this.#question = new Question(redraw);
  }

  /** @param {string} name @param {Picture} picture */
  draw(name, picture) {
    if (name !== this.#name) [this.#name, this.#isListed, this.#destination] = [name, false, ''];
    if (this.#isListed) this.#question.pose('queue', { connection: name, limit: mostListed });
    const queue = picture.queues.find((one) => one.name === name);
    const others = picture.queues.filter((one) => one !== queue).map((one) => one.name);
    if (!others.includes(this.#destination)) this.#destination = '';
    const all = queue ? `all that waits, now ${counted(queue.records, 'record')},` : 'all that waits';
    const { may_act: mayAct } = picture.notes;
    const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => {
      this.#destination = target.value;
      this.#redraw();
    };
    return html('div', { class: 'queue-panel' },
      html('p', { class: 'quiet' }, queue && queue.taken > 0 && queue.oldest > 1 && [
        link('flow', { step: queue.destination }, queue.destination),
        ` has ${counted(queue.taken, 'flow file')} in hand.`,
        ' In an outage, a drop or a redirect reaches those too, and restarts that step.',
      ]),
      html('p', { class: 'actions' },
        html('button', { onclick: () => this.#list() }, 'Look at its records'),
        mayAct && !queue && html('button', { onclick: () => this.#retry() }, 'Retry all'),
        mayAct && html('button', { onclick: () => this.#drop({ all: 'true' }, all) }, 'Drop all')),
      mayAct && html('p', { class: 'actions' },
        html('select', { 'aria-label': 'Redirect to', onchange }, html('option', { value: '' }, 'Redirect to…'),
          others.map((other) => html('option', { value: other }, other))),
        this.#redirectButton('Redirect all', { all: 'true' }, all)),
      this.#isListed && [
        this.#question.note(({ flow_files: files }) => (files.length === 0
          ? 'Nothing waits here.'
          : `The next ${counted(files.length, 'flow file')}:`)),
        html('ul', {}, this.#question.answer?.flow_files.map((file) => this.#item(file, mayAct))),
      ]);
  }

  /** @param {Queued} file @param {boolean} mayAct */
  #item(file, mayAct) {
    const target = { flow_file: file.id };
    const what = `${counted(file.records, 'record')} of flow file ${file.id}`;
    const reason = file.attributes['failure.reason'];
    return html('li', {},
      html('p', {}, link('lineage', target, counted(file.records, 'record')),
        html('small', { class: 'quiet' }, ` ${size(file.size)} · made ${moment(file.entered)} UTC`,
          file.taken && ' · in hand')),
      reason && html('p', { class: 'problem' }, reason),
      html('p', { class: 'actions' }, html('button', { onclick: () => this.#peek(file) }, 'Show'),
        mayAct && [html('button', { onclick: () => this.#drop(target, what) }, 'Drop'),
          this.#redirectButton('Redirect', target, what)]),
      this.#peeked?.id === file.id && previewPart(this.#peeked));
  }

  #list() {
    [this.#isListed, this.#peeked] = [true, undefined];
    this.#question.forget();
    this.#redraw();
  }

  /** @param {Queued} file */
  async #peek({ id, size: whole }) {
    this.#peeked = { id, ...(await preview('peek', { connection: this.#name, flow_file: id }, whole)) };
    this.#redraw();
  }

  /** @param {string} verb @param {string} text @param {string} route @param {Query} query */
  #change(verb, text, route, query) {
    const act = async () => {
      const { flow_files: done } = await ask(route, query, 'POST').finally(() => this.#list());
      return `Done, for ${counted(done, 'flow file')}.`;
    };
    confirmAndDo({ verb, describe: () => text, act });
  }

  /** @param {Query} target @param {string} what */
  #drop(target, what) {
    this.#change('Drop', `This drops ${what} from '${this.#name}'. Those records will not be delivered.`, 'drop',
      { connection: this.#name, ...target });
  }

  /** @param {string} label @param {Query} target @param {string} what */
  #redirectButton(label, target, what) {
    const to = this.#destination;
    const onclick = () => this.#change('Redirect', `This moves ${what} from '${this.#name}' to the back of '${to}'.`,
      'redirect', { connection: this.#name, to, ...target });
    return html('button', { onclick, disabled: to === '' }, label);
  }

  #retry() {
    this.#change('Retry', 'This sends all that is set aside back to the queues that it came from.', 'retry', {});
  }
}
