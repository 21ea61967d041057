// The monitor's JSON API, and the token that opens it.

import { encoded } from './route.js';

/**
 * @typedef {object} Processor
 * @property {string} name @property {string} type @property {string} activity @property {string} reason
 * @property {number} concurrent_tasks @property {number} active_tasks @property {number} commits
 * @property {number} exceptions @property {number} flow_files_in @property {number} flow_files_out
 * @property {number} bytes_in @property {number} bytes_out @property {number} batch_size @property {number} busy
 * @property {number} cpu @property {number} waiting_for_thread @property {number | null} lag
 * @property {number} records_in @property {number} records_out @property {number} records_rejected
 * @property {number} longest_trigger @property {number | null} outage
 * @property {Record<string, number>} counters @property {Record<string, number>} gauges
 */

/**
 * @typedef {object} Connection
 * @property {string} name @property {string} source @property {string} destination @property {string[]} relationships
 * @property {number} flow_files @property {number} bytes @property {number} swapped @property {number} penalized
 * @property {number} taken @property {boolean} full @property {number} back_pressure_count
 * @property {number} back_pressure_size @property {number} oldest @property {number} arrivals
 * @property {number} full_time @property {number} records
 */

/**
 * @typedef {object} Status
 * @property {number} uptime @property {boolean} stopped @property {string} failure @property {number} max_threads
 * @property {number} memory @property {number} memory_limit @property {number} disk @property {number} disk_limit
 * @property {number} syncs @property {number} sync_time @property {number} provenance_backlog
 * @property {string} started @property {{in: number, out: number, rejected: number, delay: number}} records
 * @property {Processor[]} processors @property {Connection[]} connections
 * @property {{time: string, level: string, source: string, text: string, count: number}[]} bulletins
 */

/** @typedef {{cause: string, subject: string, evidence: string, advice: string}} Finding */
/** @typedef {{size: number, attributes: Record<string, string>}} FlowFileState */

/**
 * @typedef {object} FlowEvent
 * @property {number} id @property {string} type @property {string} time @property {string} processor
 * @property {number} flow_file @property {string} uuid @property {number[]} parents
 * @property {string} source_connection @property {string} relationship @property {string} transit_uri
 * @property {string} details @property {FlowFileState | null} before @property {FlowFileState} after
 */

/** @typedef {{events: FlowEvent[], truncated: boolean, unknown_origins: number[]}} Lineage */
/** What is empty or undefined is left out. @typedef {Record<string, string | number | undefined>} Query */

/**
 * @typedef {object} Notes
 * @property {boolean} may_act @property {Record<string, [string, string][] | undefined>} options
 * @property {{time: string, succeeded: boolean, text: string} | null} reload
 */

/**
 * @typedef {object} Story
 * @property {string} transit_uri @property {number | null} offset @property {FlowEvent[]} events
 * @property {{event: number, step: string, before: string | null, after: string | null}[]} stages
 * @property {{kind: string, text: string}[]} endings
 * @property {boolean} truncated @property {boolean} shared @property {number[]} unknown_origins
 */

/** @typedef {{reference: Query, story: Story}} FoundRecord */

/**
 * @typedef {object} RejectionGroup
 * @property {string} step @property {string} reason @property {number} count @property {string} first
 * @property {string} last @property {{reference: Query, reason: string, bytes: string | null}[]} examples
 */

/** @typedef {FlowFileState & {id: number, records: number, entered: string, taken: boolean}} Queued */

export class Unauthorized extends Error {}
/** The request may or may not have arrived. */
export class NoAnswer extends Error {}

/** @returns {never} */
function noAnswer() {
  throw new NoAnswer('The monitor did not answer in time. If this was a search, narrow it with Since and Until.');
}

/** It is kept for this tab alone. @param {string} token */
export const keepToken = (token) => sessionStorage.setItem('token', token);

/** @param {string} route @param {Query} query */
export async function request(route, query = {}, method = 'GET', patience = 30_000) {
  const token = sessionStorage.getItem('token') ?? '';
  if (!/^[!-~]+$/.test(token)) throw new Unauthorized(token && 'the token is wrong');
  const response = await fetch(`api/${route}?${encoded(query)}`, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(patience),
  }).catch(noAnswer);
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  // A proxy may have answered in the monitor's place.
  const reason = answer.error ?? answer.message ?? noAnswer();
  throw response.status === 401 ? new Unauthorized(reason) : new Error(reason);
}

/** @param {string} route @param {Query} query @param {number} [patience] */
export const ask = async (route, query = {}, method = 'GET', patience) =>
  (await request(route, query, method, patience)).json().catch(noAnswer);

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));
