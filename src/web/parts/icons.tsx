import type { VNode } from "preact";

const PATHS = {
  arrows: "M4 8h15m-4-4 4 4-4 4M20 16H5m4-4-4 4 4 4",
  bookmark: "M7 4h10v16l-5-4-5 4z",
  bubble: "M6 4h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H9l-5 4V6a2 2 0 0 1 2-2z",
  chip: "M7 7h10v10H7zM10 3v4m4-4v4m-4 10v4m4-4v4M3 10h4m-4 4h4m10-4h4m-4 4h4",
  clip: "M16 7v9a4 4 0 0 1-8 0V6a2.5 2.5 0 0 1 5 0v10",
  clock: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zm0 4v4l3 2",
  cross: "m6 6 12 12M18 6 6 18",
  door: "M4 20h16M7 20V4h10v16m-3-8v1",
  face: "M7 7h10a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3H7a3 3 0 0 1-3-3v-7a3 3 0 0 1 3-3zm5-4v4m-3 5v2m6-2v2",
  flag: "M6 21V4h13l-3 4.5 3 4.5H6",
  flask: "M9 4h6m-5 0v6l-5 9 1 1h12l1-1-5-9V4M8 15h8",
  gate: "M7 18v-6l11-6M5 18h4",
  grid: "M4 4h6v6H4zm10 0h6v6h-6zM4 14h6v6H4zm10 0h6v6h-6z",
  key: "M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8zm3 1 9-9m-4 4 3 3",
  menu: "M4 7h16M4 12h16M4 17h16",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20a7 5 0 0 1 14 0",
  plug: "M9 3v5m6-5v5M6 8h12v3a6 6 0 0 1-12 0zm6 9v4",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  share:
    "M8 11l8-4m-8 6 8 4M6 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4zm12-6a2 2 0 1 0 0 4 2 2 0 0 0 0-4zm0 12a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  shield: "m12 3 7 3v6c0 4-3 7-7 9-4-2-7-5-7-9V6zm-3 9 2 2 4-4",
  sliders: "M4 7h16M4 17h16M9 4v6m6 4v6",
  tower: "M12 10v11M9 7a4 4 0 0 0 0 6m6-6a4 4 0 0 1 0 6M6 4a8 8 0 0 0 0 12M18 4a8 8 0 0 1 0 12",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Brand(): VNode {
  return (
    <p class="brand">
      <Icon name="gate" />
      Turnpike
    </p>
  );
}
