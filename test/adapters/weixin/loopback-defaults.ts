// Preloaded into a real process, so that a channel which `--type` adds knows no address but the simulator's.
import { weixin } from "../../../adapters/weixin/definition.ts";

const addresses = Object.entries(JSON.parse(process.env.WEIXIN_ADDRESSES));
const defaults = addresses.map(([key, value]) => [key, weixin.settings.shape[key].unwrap().default(value)]);
Object.defineProperty(weixin, "settings", { value: weixin.settings.extend(Object.fromEntries(defaults)) });
