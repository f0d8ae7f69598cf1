import type { VNode } from "preact";
import type { Place } from "../../rooms/room.ts";
import { useServer } from "../context.ts";
import { Icon } from "../parts/icons.tsx";

/** Made from the platform's name, so that a third party's adapter has one too. */
export function PlatformIcon({ platform }: Pick<Place, "platform">): VNode {
  const { forms } = useServer();
  if (!platform)
    return (
      <span class="platform own" aria-hidden>
        <Icon name="door" />
      </span>
    );
  const name = forms.platforms.find(({ type }) => type === platform)?.name ?? platform;
  // From green to purple, since red and yellow mean trouble here.
  const hue = 140 + [...platform].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 200, 0);
  return (
    <span class="platform" role="img" aria-label={name} title={name} style={{ "--hue": String(hue) }}>
      {[...name].slice(0, 2).join("")}
    </span>
  );
}

export function Places({ label, places }: { label: string; places: Place[] }): VNode {
  return (
    <ul class="chips places" aria-label={label}>
      {places.map((place, index) => (
        <li key={index} class="chip">
          <PlatformIcon {...place} />
          <bdi>{place.label}</bdi>
        </li>
      ))}
    </ul>
  );
}
