import type { FunctionComponent } from "preact";
import type { IconName } from "../parts/icons.tsx";
import type { Route } from "../route.ts";
import type { Words } from "../words/en.ts";
import { Access } from "./access.tsx";
import { Activity } from "./activity.tsx";
import { Channels } from "./channels.tsx";
import { Chat } from "./chat.tsx";
import { Memories } from "./memory.tsx";
import { Overview } from "./overview.tsx";
import { People } from "./people.tsx";
import { Reminders } from "./reminders.tsx";
import { Requests } from "./requests.tsx";
import { Rooms } from "./rooms.tsx";
import { Settings } from "./settings.tsx";
import { Setup } from "./setup.tsx";
import { Shared } from "./shared.tsx";
import { Simulations } from "./simulations.tsx";
import { Agents, Links, Models, Relays } from "./tables.tsx";

export type PageName = keyof Words["pages"];

interface Page {
  group: keyof Words["shell"]["groups"];
  icon: IconName;
  View: FunctionComponent<Pick<Route, "query">>;
}

/** In the menu's order. A new page is one line here, and its title under `pages` in each language. */
export const pages: Record<PageName, Page> = {
  overview: { group: "daily", icon: "grid", View: Overview },
  chat: { group: "daily", icon: "bubble", View: Chat },
  rooms: { group: "daily", icon: "door", View: Rooms },
  shared: { group: "daily", icon: "share", View: Shared },
  activity: { group: "daily", icon: "pulse", View: Activity },
  requests: { group: "daily", icon: "key", View: Requests },
  people: { group: "users", icon: "person", View: People },
  access: { group: "users", icon: "shield", View: Access },
  memory: { group: "users", icon: "bookmark", View: Memories },
  reminders: { group: "users", icon: "clock", View: Reminders },
  channels: { group: "setup", icon: "plug", View: Channels },
  models: { group: "setup", icon: "chip", View: Models },
  agents: { group: "setup", icon: "face", View: Agents },
  links: { group: "setup", icon: "arrows", View: Links },
  relays: { group: "setup", icon: "tower", View: Relays },
  simulations: { group: "setup", icon: "flask", View: Simulations },
  settings: { group: "setup", icon: "sliders", View: Settings },
  setup: { group: "setup", icon: "flag", View: Setup },
};
