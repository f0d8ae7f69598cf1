import { core } from "./v1/core.ts";
import { externalAgents } from "./v1/external-agents.ts";
import { knowledge } from "./v1/knowledge.ts";
import { memory } from "./v1/memory.ts";
import { people } from "./v1/people.ts";
import { reminders } from "./v1/reminders.ts";
import { requests } from "./v1/requests.ts";
import { rooms } from "./v1/rooms.ts";
import { simulations } from "./v1/simulations.ts";

/**
 * Step N takes a database from version N to N + 1. A step that has been released is never edited.
 * Platform ids are TEXT, since SQLite's driver rounds integers above 2^53. Times are milliseconds since the epoch.
 */
export const migrations: readonly string[] = [
  core + people + requests + memory + knowledge + reminders + simulations + externalAgents + rooms,
];
