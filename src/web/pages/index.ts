import type { FunctionComponent } from "preact";
import type { IconName } from "../parts/icons.tsx";
import type { Route } from "../route.ts";
import type { Words } from "../words/en.ts";
import { Access } from "./access.tsx";
import { Activity } from "./activity.tsx";
import { Channels } from "./channels.tsx";
import { Chat } from "./chat.tsx";
import { Overview } from "./overview.tsx";
import { Settings } from "./settings.tsx";
import { Setup } from "./setup.tsx";
import { Agents, Links, Models } from "./tables.tsx";

export type PageName = keyof Words["pages"];

/** In the menu's order. A new page is one line here, and its title under `pages` in each language. */
export const pages: Record<PageName, { icon: IconName; View: FunctionComponent<Pick<Route, "query">> }> = {
  overview: { icon: "grid", View: Overview },
  chat: { icon: "bubble", View: Chat },
  activity: { icon: "pulse", View: Activity },
  channels: { icon: "plug", View: Channels },
  access: { icon: "shield", View: Access },
  models: { icon: "chip", View: Models },
  agents: { icon: "face", View: Agents },
  links: { icon: "arrows", View: Links },
  settings: { icon: "sliders", View: Settings },
  setup: { icon: "flag", View: Setup },
};
