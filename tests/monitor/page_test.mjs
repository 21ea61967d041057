// The page's answer to "is anything wrong?", and its ways to act.

import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';

import { agree, banner, button, link, look, onPage, total } from './browser.mjs';
import { logJob, markup, orders, serve, temporaryDirectory } from './support.mjs';

const cells = (page, table, column) =>
  page.getByRole('table', { name: table }).locator(`tbody td:nth-child(${column})`).allTextContents();

test('all figures are in records, and a stopped source or a rejecting step is named', async (t) => {
  const job = await logJob(t, orders(5000));
  await onPage(job.url, async (page) => {
    await total(page, 'Records in', '5,000');
    await total(page, 'Records out', '4,900');
    await total(page, 'Rejected', '100');
    await banner(page, 'Nothing stops or limits');
    assert.doesNotMatch(page.url(), /token/);

    await link(page, 'Tables').click();
    await button(page, 'Rejected').click();
    assert.deepEqual((await cells(page, 'Steps', 1))[0], 'parse');
    assert.deepEqual(await cells(page, 'Steps', 12), ['100', '0', '0', '0']);
    await button(page, 'Name').first().click();
    assert.deepEqual(await cells(page, 'Steps', 1), ['input', 'output', 'parse', 'rejected']);
    assert.deepEqual(await cells(page, 'Steps', 10), ['0', '4,900', '5,000', '100']);
    await look(page, 'tables');

    await link(page, 'input').click();
    await button(page, 'Stop').click();
    await banner(page, "'input' is stopped");
    await look(page, 'stopped');
    appendFileSync(job.input, '{"id":0,"message":"?"}\n'.repeat(20_000));
    await button(page, 'Start').click();
    await banner(page, /'parse' has rejected .* records, as here: line/);
    await page.locator('#diagnosis').getByRole('link', { name: 'Show' }).click();
    await page.getByText('20,100 rejected records').waitFor();
  });
});

test('a frozen program is told from a live one, and a restart gives no negative rate', async (t) => {
  const job = await logJob(t, orders(5000));
  await onPage(job.url, async (page) => {
    await total(page, 'Records in', '5,000');
    const before = await (await page.waitForResponse('**/api/status?')).json();
    job.child.kill('SIGSTOP');
    await banner(page, /The last answer came at .* UTC.*Check that/).finally(() => job.child.kill('SIGCONT'));
    await page.locator('#engine-state').getByText('live').waitFor();

    // As after a restart so long ago that the uptime is greater again.
    const records = { in: 7, out: 7, rejected: 0, delay: 0 };
    const json = { ...before, started: '2030-01-01T00:00:00Z', uptime: before.uptime + 1000, records };
    await page.route('**/api/status?', (route) => route.fulfill({ json }));
    await total(page, 'Records in', '7');
    assert.doesNotMatch(await page.locator('#totals').innerText(), /-\d/);
  });
});

test('a queue shows its records, and they are redirected or dropped only after a confirmation', async (t) => {
  const job = await logJob(t, []);
  await onPage(job.url, async (page) => {
    await page.getByRole('button', { name: /^output,/ }).click();
    await button(page, 'Stop').click();
    await button(page, 'Start').waitFor();
    const send = async (lines, queued) => {
      appendFileSync(job.input, lines.join(''));
      await button(page, `parse->output, ${queued}`).click();
    };
    await send(orders(3), '3 records');
    await banner(page, /'output' is stopped/);
    await page.locator('#inspector').getByText('Longest wait').waitFor();
    await button(page, 'Look at its records').click();
    await page.locator('#inspector').getByRole('button', { name: 'Show' }).click();
    assert.match(await page.locator('#inspector pre').textContent(), /"id":1.*"id":3/s);
    await look(page, 'queue');

    await button(page, 'Drop all').click();
    await button(page, 'Cancel').click();
    await page.getByLabel('Redirect to').selectOption('parse->rejected');
    await button(page, 'Redirect').click();
    await agree(page, "moves 3 records of flow file", 'Done, for 1 flow file');
    await total(page, 'Records out', '3');
    assert.equal(readFileSync(job.rejected, 'utf8').trim().split('\n').length, 3);

    await send(orders(2), '2 records');
    await button(page, 'Drop all').click();
    await agree(page, 'now 2 records', 'Done, for 1 flow file');
    await button(page, 'parse->output, 0 records').waitFor();
  });
});

test('what a sink holds in an outage is shown and redirected, and the sink goes on', async (t) => {
  const job = await logJob(t, orders(3), { output: { type: 'InvokeHTTP', url: 'http://127.0.0.1:9/' } });
  await onPage(job.url, async (page) => {
    await banner(page, /'output' waits out an outage/);
    await button(page, 'parse->output, 3 records').click();
    await button(page, 'Look at its records').click();
    await page.locator('#inspector li').getByText('in hand').waitFor();
    await page.locator('#inspector').getByRole('button', { name: 'Show' }).click();
    assert.match(await page.locator('#inspector pre').textContent(), /"id":1.*"id":3/s);
    await look(page, 'held');

    await page.getByLabel('Redirect to').selectOption('parse->rejected');
    await button(page, 'Redirect all').click();
    await agree(page, 'now 3 records', 'Done, for 1 flow file');
    await total(page, 'Records out', '3');
    assert.equal(readFileSync(job.rejected, 'utf8').trim().split('\n').length, 3);
    await page.getByRole('button', { name: /^output,/ }).click();
    await button(page, 'Stop').waitFor();
  });
});

test('log-pipeline shows the options of its steps', async (t) => {
  const directory = temporaryDirectory();
  const [input, output, rejected, state] = ['in', 'out', 'rejected', 'state'].map((name) => join(directory, name));
  writeFileSync(input, '');
  const { url } = await serve(t, 'log-pipeline', '--input', input, '--output', output, '--rejected', rejected,
    '--state', state, '--follow', '--monitor', '0');
  await onPage(url, async (page) => {
    await page.getByRole('button', { name: /^parse,/ }).click();
    const options = await page.locator('.options').innerText();
    assert.match(options, /format\s+jsonl.*field\s+message.*pattern\s+\(\?<client>/s);
    await look(page, 'options');
  });
});

test('options show without secrets, as does the last reload, and a viewer cannot act', async (t) => {
  const output = { type: 'InvokeHTTP', url: 'http://127.0.0.1:9/?key=hush', credentials: { token: 'hush' } };
  const rejected = { type: 'InvokeHTTP', url: 'http://bob:hush@127.0.0.1:9/' };
  const job = await logJob(t, [], { output, rejected });
  await onPage(new URL(`${job.url.origin}/#token=${job.viewerToken}`), async (page) => {
    await page.getByText('view only').waitFor();
    await page.getByRole('button', { name: /^output,/ }).click();
    assert.match(await page.locator('.options').innerText(), /url\s+http:.*credentials.token\s+\(hidden\)/s);
    assert.doesNotMatch(await (await page.waitForResponse('**/api/notes?')).text(), /hush/);
    assert.equal(await button(page, 'Stop').count(), 0);

    job.reload({ output: { type: 'Nothing' } });
    await banner(page, /runs on as it was.*unknown type 'Nothing'/s);
    job.reload({});
    await page.locator('#engine').getByText(/restarted .*'output'/).waitFor();
    await page.locator('.options').getByText('path').waitFor();
  });
});

test("a slow stop's answer stays with its step", async (t) => {
  const job = await logJob(t, []);
  await onPage(job.url, async (page) => {
    const held = new Promise((resolve) => page.route('**/api/stop?*', resolve));
    await page.getByRole('button', { name: /^parse,/ }).click();
    await button(page, 'Stop').click();
    await page.getByRole('button', { name: /^output,/ }).click();
    await (await held).fulfill({ status: 202, json: {} });
    await page.waitForResponse('**/api/status?');
    assert.doesNotMatch(await page.locator('#inspector').innerText(), /still running/);
    await page.goBack();
    await page.locator('#inspector').getByText('still running').waitFor();
  });
});

test('fifty steps do not overlap, the slow one is named, and the keyboard stops and starts one', async (t) => {
  await onPage((await serve(t, 'wide-flow')).url, async (page) => {
    await page.locator('#diagnosis').getByText('enrich lima').waitFor();
    await page.locator('#bulletins').getByText(markup).first().waitFor();
    const boxes = await page.locator('#flow-graph button').evaluateAll(
      (all) => all.map((one) => one.getBoundingClientRect().toJSON()));
    const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    assert.equal(await page.locator('#flow-graph .step').count(), 50);
    assert.deepEqual(boxes.filter((a) => boxes.some((b) => a !== b && overlap(a, b))), []);
    await look(page, 'wide-flow');

    const tabTo = async (locator) => {
      for (let left = 30; !(await locator.evaluateAll((all) => all.includes(document.activeElement))); --left) {
        assert.ok(left > 0, `the Tab key does not reach ${locator}`);
        await page.keyboard.press('Tab');
      }
    };
    await tabTo(page.locator('#flow-graph button'));
    for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
    const name = await page.locator('#inspector h2').textContent();
    assert.equal(name, markup, 'that is the step below the first one');
    await tabTo(button(page, 'Stop'));
    await page.keyboard.press('Enter');
    await button(page, `${name}, stopped`).waitFor();
    await page.keyboard.press('Enter');
    await button(page, `${name}, stopped`).waitFor({ state: 'detached' });

    await link(page, 'Tables').click();
    await link(page, markup).waitFor();
    await look(page, 'wide-tables');
  });
});

test('without the token the page shows no data, and asks for it', async (t) => {
  const { url } = await serve(t, 'wide-flow');
  await onPage(new URL(url.origin), async (page) => {
    await page.getByLabel('Token').fill('not-the-right-token');
    await button(page, 'Open').click();
    await page.getByRole('alert').getByText('the token is wrong').waitFor();
    assert.doesNotMatch(await page.content(), /lima/);
    await look(page, 'sign-in');

    await page.getByLabel('Token').fill(url.hash.replace('#token=', ''));
    await button(page, 'Open').click();
    await page.getByText('50 steps').waitFor();
  });
});
