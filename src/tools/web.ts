import type { GuardedFetcher } from "../fetcher/guarded.ts";
import type { Services } from "../runtime/services.ts";
import type { Tool } from "./tool.ts";

/** All that reaches addresses given by users or models. It is off by default, and loaded only when it is used. */
export class Web {
  #fetcher: Promise<GuardedFetcher> | undefined;

  constructor(
    private readonly services: Services,
    private readonly network: Omit<ConstructorParameters<typeof GuardedFetcher>[0], "clock"> = {},
  ) {}

  fetcher(): Promise<GuardedFetcher> {
    const options = { ...this.network, clock: this.services.clock };
    this.#fetcher ??= import("../fetcher/guarded.ts").then(({ GuardedFetcher }) => new GuardedFetcher(options));
    return this.#fetcher;
  }

  async tool(): Promise<Tool> {
    const { fetchUrlTool } = await import("../fetcher/pages.ts");
    return fetchUrlTool(await this.fetcher(), () => this.services.config().fetch);
  }

  async previews(text: string, signal: AbortSignal): Promise<{ url: string; title: string; description: string }[]> {
    const settings = this.services.config().fetch;
    if (!settings.link_previews || !/https?:\/\//i.test(text)) return [];
    const { linkPreviews } = await import("../fetcher/pages.ts");
    return linkPreviews(await this.fetcher(), settings, text, signal);
  }
}
